"""What the plain kernels cost: the same work in a process with them, and in one with the tuned.

python benchmarks/plain.py
"""

import io
import os
import subprocess
import sys
import tempfile

import pandas as pd
from contests import chunk_chain, chunks
from measure import Contender, race

import alcore as al
from alcore._utils.caching import cache_folder


def seconds() -> pd.Series:
    """With the kernels of this process, of which none is cached yet."""
    (X, y), chain = chunks("train", 1000), chunk_chain()
    data = al.make_synthetic(5000, kappa=0.3)
    paper, test = al.Perceptron.paper(data.structure), (data.X[4000:], data.y[4000:])
    perceptron, crf = al.Perceptron(chain, max_iter=10), al.CRF(chain, max_iter=10, tol=0)
    pool = data.X[:4000], data.y[:4000]
    works = {
        "simulate": lambda: al.simulate(paper, *pool, test=test, queries="global", progress=False),
        "fit, Perceptron": lambda: perceptron.fit(X, y),
        "fit, CRF": lambda: crf.fit(X, y),
        "tagging": lambda: perceptron.predict(X),
    }
    contenders = {name: Contender(work) for name, work in works.items()}
    first, later = (race("", contenders, n).set_index("contender")["seconds"] for n in (1, 3))
    return pd.concat([later, pd.Series({"compiling all that": (first - later).sum()})])


def in_new_process(plain: str) -> pd.Series:
    with tempfile.TemporaryDirectory() as cache:
        os.symlink(cache_folder() / "corpora", os.path.join(cache, "corpora"))
        environment = os.environ | {"ALCORE_PLAIN": plain, "ALCORE_CACHE": cache}
        printed = subprocess.check_output([sys.executable, __file__, "here"], env=environment)
    return pd.read_json(io.BytesIO(printed), typ="series")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(seconds().to_json())
    else:
        chunk_chain()  # which fetches the corpus
        table = pd.DataFrame({"tuned": in_new_process(""), "plain": in_new_process("1")})
        print(table.assign(ratio=table["plain"] / table["tuned"]).round(2).to_string())
