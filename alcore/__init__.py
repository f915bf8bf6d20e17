"""Active learning for structured outputs."""

from alcore import querying
from alcore.active import simulate
from alcore.annotation import ActiveLearner, RuleError, load_model, read, save_model
from alcore.constraints import AtMostOne, Follows, Forbid, Requires, Rule
from alcore.cost import Cost
from alcore.data.alignments import read_alignments
from alcore.data.conll import read_conll
from alcore.data.corpus import Corpus
from alcore.data.instances import Instance
from alcore.data.lexicon import Lexicon
from alcore.data.link_features import link_features
from alcore.data.loaders import load_cora
from alcore.data.rankings import read_letor
from alcore.data.segment_features import segment_features
from alcore.data.span_features import span_features
from alcore.data.srl import load_srl
from alcore.data.synthetic import make_synthetic
from alcore.data.tagged import read_tagged
from alcore.data.tokens import token_features
from alcore.data.trees import read_trees
from alcore.labeling import Labeling
from alcore.learners.crf import CRF
from alcore.learners.hmm import HMM
from alcore.learners.max_margin import MaxMargin
from alcore.learners.memm import MEMM
from alcore.metrics import (
    alignment_error,
    bracket_f1,
    mean_average_precision,
    ndcg,
    span_f1,
    token_f1,
)
from alcore.perceptron import Perceptron
from alcore.pool import Pool
from alcore.structures.chain import Chain
from alcore.structures.collective import Collective
from alcore.structures.custom import CustomStructure
from alcore.structures.graph import Graph
from alcore.structures.matching import Matching
from alcore.structures.ranking import Ranking
from alcore.structures.segments import Segments
from alcore.structures.sequence_rules import BIO, EachFieldOnce
from alcore.structures.tree import Tree

__version__ = "0.1.0"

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
    "CustomStructure",
    "EachFieldOnce",
    "Follows",
    "Forbid",
    "Graph",
    "Instance",
    "Labeling",
    "Lexicon",
    "Matching",
    "MaxMargin",
    "Perceptron",
    "Pool",
    "Ranking",
    "Requires",
    "Rule",
    "RuleError",
    "Segments",
    "Tree",
    "alignment_error",
    "bracket_f1",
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
