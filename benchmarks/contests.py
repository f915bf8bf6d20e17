"""alcore against its peers. Each function gives the rows of one or more `race`s, peer first."""

import runpy
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import peers
from measure import Contender, race
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier

import alcore as al
from alcore.base.problem import Problem
from alcore.data.corpora.loaders import load_conll2000

ORACLES = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "oracles.py"))
BATCH = 20  # questions in a round

warnings.simplefilter("ignore", ConvergenceWarning)  # some contenders stop after a set number


def chunks(split: str, n: int) -> tuple[list[Any], list[list[str]]]:
    """The feature dicts and labels of the first `n` sentences of CoNLL-2000."""
    corpus = load_conll2000(split)[:n]
    return list(map(al.token_features, corpus.tokens, corpus.tags)), corpus.y


def chunk_chain() -> al.Chain:
    return al.Chain(load_conll2000("train").labels, constraints=[al.BIO()])


def chain_perceptron(n_train: int, n_test: int, turns: int) -> pd.DataFrame:
    """From feature dicts to a model. Accuracy is chunk F1."""
    (X, y), (X_test, y_test) = chunks("train", n_train), chunks("test", n_test)
    f1, chain = partial(al.span_f1, y_test), chunk_chain()

    def ours(structure: al.Chain) -> Contender:
        model = al.Perceptron(structure, max_iter=10).fit(X[:5], y[:5])
        return Contender(partial(model.fit, X, y), lambda model: f1(model.predict(X_test)))

    theirs = partial(peers.train, "ap", peers.PERCEPTRON, X, y)
    contenders = {
        "python-crfsuite": Contender(theirs, lambda tagger: f1(peers.tag(tagger, X_test))),
        "alcore": ours(chain),
        "alcore, without BIO": ours(al.Chain(chain.labels)),
    }
    return race("chain perceptron", contenders, turns)


def short_sequences(n_train: int, n_test: int, turns: int) -> pd.DataFrame:
    """CoNLL-2000's sentences. Accuracy is chunk F1."""
    train, test = chunks("train", n_train), chunks("test", n_test)
    return _crf_and_tagging("short", train, test, al.span_f1, turns)


def long_sequences(n_train: int, n_test: int, turns: int) -> pd.DataFrame:
    """The headers of Cora's papers: the first to train on, and the last to test on."""
    cora = al.load_cora("headers")
    parts = cora[:n_train], cora[-n_test:]
    train, test = ((list(map(al.token_features, part.tokens)), part.y) for part in parts)
    return _crf_and_tagging("long", train, test, _accuracy, turns)


def _crf_and_tagging(
    kind: str, train: Any, test: Any, metric: Callable[[Any, Any], float], turns: int
) -> pd.DataFrame:
    """A `CRF` at its defaults, and the peer with that prior and stopping rule; then their use."""
    (X, y), (X_test, y_test) = train, test
    model = al.CRF(al.Chain(sorted({label for row in y for label in row})))
    model.fit(X[:5], y[:5]).predict(X_test)
    options, taggers = peers.lbfgs(model.C, model.tol), list[peers.Tagger]()
    score = partial(metric, y_test)

    def keep(tagger: peers.Tagger) -> float:
        taggers.append(tagger)
        return score(peers.tag(tagger, X_test))

    training = {
        "python-crfsuite": Contender(partial(peers.train, "lbfgs", options, X, y), keep),
        "alcore": Contender(partial(model.fit, X, y), lambda _: score(model.predict(X_test))),
    }
    table = race(f"CRF, {kind} sequences", training, 1)  # as the peer takes minutes
    table["objective"] = taggers[0].objective, _objective(model, X, y)
    tagging = {
        "python-crfsuite": Contender(partial(peers.tag, taggers[0], X_test), score),
        "alcore": Contender(partial(model.predict, X_test), score),
    }
    return pd.concat([table, race(f"tagging, {kind} sequences", tagging, 3 * turns)])


def _objective(model: al.CRF, X: Any, y: Any) -> float:
    """‖w‖² / 2C − Σ log P(y | x), which both CRFs minimise."""
    batch = model.batch_of(X)
    problem, gold = Problem(model.structure, batch), model.structure.values(y, batch.lengths)
    likelihoods = model.posterior_of(problem, model.local_scores(batch), gold)[1]
    squares = np.square(model.weights_).sum() + np.square(model.joint_).sum()
    return float(squares / (2 * model.C) - np.log(likelihoods).sum())


def answer(learner: al.ActiveLearner, gold: Any) -> None:
    """One round: retrain, score the pool, choose the questions and take their answers."""
    for question in learner.ask(BATCH):
        learner.tell(question, [gold[question.instance][t] for t in question.variables])


def _citations(seed: int, n_pool: int) -> tuple[Any, ...]:
    cora = al.load_cora()[np.random.default_rng(seed).permutation(500)]
    X = list(map(al.token_features, cora.tokens))
    return al.Chain(cora.labels), X[:n_pool], cora.y[:n_pool], (X[350:], cora.y[350:])


def _accuracy(y_true: Any, y_pred: Any) -> float:
    return float(np.mean(np.concatenate(y_true) == np.concatenate(y_pred)))


def cora_round(seed: int, n_pool: int, rounds: int) -> pd.DataFrame:
    """All start from the same 100 random tokens. Accuracy is per test token, after the rounds."""
    chain, X, gold, (X_test, y_test) = _citations(seed, n_pool)
    tokens = [(i, t) for i, labels in enumerate(gold) for t in range(len(labels))]
    y = [[None] * len(labels) for labels in gold]
    for i, t in np.random.default_rng(seed).permutation(tokens)[:100]:
        y[i][t] = gold[i][t]

    def theirs(tol: float) -> Contender:
        loop = peers.TokenLoop(X, gold, y, peers.lbfgs(100, tol))
        work = partial(loop.round, BATCH)
        return Contender(work, lambda _: _accuracy(y_test, peers.tag(loop.fit(), X_test)))

    def ours(model: Any) -> Contender:
        answer(al.ActiveLearner(model, X[:3], y[:3]), gold)
        learner = al.ActiveLearner(model, X, y)
        work = partial(answer, learner, gold)
        return Contender(work, lambda _: learner.model.score(X_test, y_test))

    contenders = {
        "python-crfsuite": theirs(1e-3),
        "python-crfsuite, tol=1": theirs(1),
        # The settings were chosen on other splits: docs/benchmarks.md has how.
        "alcore": ours(al.Perceptron(chain, gamma=3, max_iter=5)),
        "alcore, 20 epochs": ours(al.Perceptron(chain, gamma=3)),
        "alcore, defaults": ours(al.Perceptron(chain)),
        "alcore, CRF": ours(al.CRF(chain, C=100)),
        "alcore, CRF, tol=1": ours(al.CRF(chain, C=100, tol=1)),
    }
    return race("round on Cora", contenders, rounds)


def cora_fit(n_pool: int, turns: int) -> pd.DataFrame:
    """Each of the learners that optimise an objective, on whole citations."""
    chain, X, y, (X_test, y_test) = _citations(0, n_pool)
    models = {"CRF": al.CRF(chain, C=100)}
    for loss in ("margin", "slack", "approx_slack", "poslearn"):
        models[loss] = al.MaxMargin(chain, loss=loss)
    theirs = partial(peers.train, "lbfgs", peers.lbfgs(100, 1e-3), X, y)
    contenders = {
        "python-crfsuite": Contender(
            theirs, lambda done: _accuracy(y_test, peers.tag(done, X_test))
        )
    }
    for name, model in models.items():
        model.fit(X[:5], y[:5])
        score = lambda done: done.score(X_test, y_test)  # noqa: E731
        contenders[f"alcore, {name}"] = Contender(partial(model.fit, X, y), score)
    return race("fit on Cora", contenders, turns)


def multiclass_round(n_pool: int, rounds: int) -> pd.DataFrame:
    """One classifier of the paper's synthetic task: 100 binary features, a fifth of them on."""
    rng, n_labelled = np.random.default_rng(0), n_pool // 20
    features = (rng.random((n_pool + 5000, 100)) < 0.2).astype(float)
    labels = (features @ rng.uniform(-1, 1, (100, 4))).argmax(axis=1)
    (X, X_test), (gold, y_test) = (np.split(a, [n_pool]) for a in (features, labels))
    estimators = {
        "LDA": LinearDiscriminantAnalysis(solver="lsqr"),
        "logistic regression": LogisticRegression(),
        "SGD": SGDClassifier(loss="modified_huber", random_state=0),
    }
    contenders = {}
    for name, estimator in estimators.items():
        loop = peers.MarginLoop(estimator, X, gold, n_labelled)
        score = lambda _, loop=loop: loop.score(X_test, y_test)  # noqa: E731
        contenders[f"scikit-activeml, {name}"] = Contender(partial(loop.round, BATCH), score)

    def ours(**options: Any) -> Contender:
        model, rows = al.Perceptron(al.Labeling(range(4)), **options), gold[:, None].tolist()
        y = rows[:n_labelled] + [None] * (n_pool - n_labelled)
        answer(al.ActiveLearner(model, X[-12_000:, None], query="max_marginal"), rows)
        learner = al.ActiveLearner(model, X[:, None], y, query="max_marginal")
        work = partial(answer, learner, rows)
        return Contender(work, lambda _: learner.model.score(X_test[:, None], y_test[:, None]))

    model = al.Perceptron(al.Labeling(range(4)))
    problem = Problem(model.structure, model.new_encoder().encode(X[:, None]))
    problem.reveal(np.arange(n_labelled), gold[:n_labelled])
    floor = Contender(lambda: (model._train(problem), model.local_scores(problem.batch)))
    floor.work()
    contenders |= {"alcore": ours(), "alcore, 5 epochs": ours(max_iter=5)}
    contenders["its training and local scores alone"] = floor
    opening = partial(al.ActiveLearner, al.Perceptron(al.Labeling(range(4))), X[:, None])
    once = race("round with 4 classes", {"alcore, opening the pool": Contender(opening)}, 3)
    table = race("round with 4 classes", contenders, rounds)
    fastest = table["seconds"][: len(estimators)].min()
    table["speed_up"], once["speed_up"] = fastest / table["seconds"], np.nan
    return pd.concat([table, once])


def synthetic(n: int, turns: int) -> pd.DataFrame:
    """Table 1 for 7 epochs, and then the `max_marginal` of every variable, on the paper's task."""
    data = al.make_synthetic(n + 2000, kappa=0.3, bias=True)
    X, y, test = data.X[:n], data.y[:n], (data.X[n:], data.y[n:])
    model = al.Perceptron.paper(data.structure).fit(X, y)
    batch = model.encoder_.encode(X)
    known = data.structure.values(y, batch.lengths)
    labelled, unlabelled = Problem(data.structure, batch), Problem(data.structure, batch)
    labelled.reveal(np.arange(len(known)), known)
    dense, indices = [x.toarray() for x in X], known.reshape(n, -1).tolist()

    def score(weights: np.ndarray | None = None) -> float:
        model.weights_ = model.weights_ if weights is None else weights
        return model.score(*test)

    oracle = partial(ORACLES["table_1"], dense, indices, ORACLES["PAPER_TABLE"], 7)
    training = {
        "NumPy": Contender(oracle, score),
        "alcore": Contender(partial(model.fit, X, y), lambda _: score()),
        "alcore, on encoded data": Contender(partial(model._train, labelled), score),
        "its local scores alone": Contender(lambda: [model.local_scores(batch) for _ in range(7)]),
    }

    def margins() -> Any:
        pool = al.Pool(model, unlabelled, "variable", np.random.default_rng(0))
        return al.querying.max_marginal(pool)

    margins()
    features = sparse.csr_array(batch.features)
    scoring = {
        "one sparse product": Contender(lambda: features @ model.weights_),
        "alcore": Contender(margins),
    }
    tables = (
        race("the paper's learner", training, turns),
        race("scoring a pool", scoring, 9 * turns),
    )
    return pd.concat(tables)
