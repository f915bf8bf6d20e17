"""What the notebooks need: parameters, cached runs, statistics, plots and saved results.

It may import all of alcore, and nothing else imports it.
"""

from alcore.data.corpora.cranfield import load_cranfield
from alcore.data.corpora.loaders import (
    load_conll2000,
    load_conll2002,
    load_gazetteers,
    load_names,
    load_xlwa,
)
from alcore.data.corpora.treebank import load_treebank
from alcore.study import figures, plots, schedules
from alcore.study.contrast import compare
from alcore.study.datasets import Reading, draw, encode, is_conll2004, synthetic_names
from alcore.study.experiments import PCFG, Dice, cliques, comparison, crfsuite, tagging
from alcore.study.notebook import Study, say
from alcore.study.results import read_table
from alcore.study.statistics import (
    areas,
    claim,
    holm,
    interval,
    labels_needed,
    labels_saved,
    savings,
    summary,
    versus,
)

__all__ = [
    "PCFG",
    "Dice",
    "Reading",
    "Study",
    "areas",
    "claim",
    "cliques",
    "compare",
    "comparison",
    "crfsuite",
    "draw",
    "encode",
    "figures",
    "holm",
    "interval",
    "is_conll2004",
    "labels_needed",
    "labels_saved",
    "load_conll2000",
    "load_conll2002",
    "load_cranfield",
    "load_gazetteers",
    "load_names",
    "load_treebank",
    "load_xlwa",
    "plots",
    "read_table",
    "savings",
    "say",
    "schedules",
    "summary",
    "synthetic_names",
    "tagging",
    "versus",
]
