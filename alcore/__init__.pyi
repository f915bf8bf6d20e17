"""The public names. `__init__.py` imports each when it is first used."""

from . import base as base
from . import constraints as constraints
from . import data as data
from . import querying
from . import structures as structures
from .annotation import ActiveLearner, RuleError
from .base.instances import Instance
from .constraints import AtMostOne, Follows, Forbid, Requires, Rule
from .data.brackets import brackets
from .data.corpora.loaders import load_cora
from .data.corpora.semantic_roles import load_srl
from .data.corpus import Corpus
from .data.features.lexicon import Lexicon
from .data.features.links import link_features
from .data.features.phrases import span_features
from .data.features.segments import segment_features
from .data.features.tokens import token_features
from .data.metrics import (
    alignment_error,
    bracket_f1,
    mean_average_precision,
    ndcg,
    span_f1,
    token_f1,
)
from .data.readers.alignments import read_alignments
from .data.readers.conll import read_conll
from .data.readers.formats import read
from .data.readers.rankings import read_letor
from .data.readers.tagged import read_tagged
from .data.readers.trees import read_trees
from .labeling import Labeling
from .learners.contracts import check
from .learners.crf import CRF
from .learners.custom import CustomLearner
from .learners.hmm import HMM
from .learners.local import LocalClassifier
from .learners.max_margin import MaxMargin
from .learners.memm import MEMM
from .learners.model_files import load_model, save_model
from .perceptron import Perceptron
from .selection.cost import Cost, Seconds
from .selection.pool import Pool
from .simulation import simulate
from .structures.chain import Chain
from .structures.collective import Collective
from .structures.custom import CustomStructure
from .structures.graph import Graph
from .structures.matching import Matching
from .structures.ranking import Ranking
from .structures.segments import Segments
from .structures.sequence_rules import BIO, EachFieldOnce
from .structures.tree import Tree
from .synthetic import make_synthetic
from .text.tagger import Tagger

__version__: str

__all__ = [
    "BIO",
    "CRF",
    "HMM",
    "MEMM",
    "ActiveLearner",
    "AtMostOne",
    "Chain",
    "Collective",
    "Corpus",
    "Cost",
    "CustomLearner",
    "CustomStructure",
    "EachFieldOnce",
    "Follows",
    "Forbid",
    "Graph",
    "Instance",
    "Labeling",
    "Lexicon",
    "LocalClassifier",
    "Matching",
    "MaxMargin",
    "Perceptron",
    "Pool",
    "Ranking",
    "Requires",
    "Rule",
    "RuleError",
    "Seconds",
    "Segments",
    "Tagger",
    "Tree",
    "alignment_error",
    "bracket_f1",
    "brackets",
    "check",
    "link_features",
    "load_cora",
    "load_model",
    "load_srl",
    "make_synthetic",
    "mean_average_precision",
    "ndcg",
    "querying",
    "read",
    "read_alignments",
    "read_conll",
    "read_letor",
    "read_tagged",
    "read_trees",
    "save_model",
    "segment_features",
    "simulate",
    "span_f1",
    "span_features",
    "token_f1",
    "token_features",
]
