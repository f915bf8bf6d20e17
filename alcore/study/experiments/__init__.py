"""The experiments and baselines of single notebooks. They are no part of the reference.

They may import all of alcore.
"""

from alcore.data.features.links import Dice
from alcore.study.experiments import cliques, comparison, crfsuite, leaderboard, tagging, verdict
from alcore.study.experiments.pcfg import PCFG

__all__ = ["PCFG", "Dice", "cliques", "comparison", "crfsuite", "leaderboard", "tagging", "verdict"]
