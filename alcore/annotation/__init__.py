"""Active learning with a person as the expert: `ActiveLearner`, its widget, and their `Session`.

It imports anything but `study`.
"""

from alcore.annotation.active_learner import ActiveLearner
from alcore.annotation.state.answers import RuleError
from alcore.annotation.state.sheet import Question

__all__ = ["ActiveLearner", "Question", "RuleError"]
