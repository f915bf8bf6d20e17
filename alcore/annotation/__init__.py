"""Active learning with a person as the expert: the session, its log, exports and the widget.

It imports anything but `study`.
"""

from alcore.annotation.active_learner import ActiveLearner
from alcore.annotation.state.rules import RuleError
from alcore.annotation.state.sheet import Question

__all__ = ["ActiveLearner", "Question", "RuleError"]
