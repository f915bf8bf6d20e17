"""What labels cost: reading an instance, and giving each answer."""

from dataclasses import dataclass, fields

import numpy as np

from alcore._utils.arrays import Floats, Ints
from alcore._utils.checks import number

SLACK = 1e-9  # so that three answers at 0.1 fit a budget of 0.3


@dataclass(frozen=True, kw_only=True)
class Cost:
    """Prices, in any one unit such as seconds.

    An instance is read once in every round that asks about it, however many answers follow.

    Args:
        read: the price of reading an instance.
        read_per_variable: what each of its variables, such as tokens, adds to that.
        answer: the price of labelling one variable.
    """

    read: float = 0.0
    read_per_variable: float = 0.0
    answer: float = 1.0

    def __post_init__(self) -> None:
        for field in fields(self):
            number(f"the price {field.name}", getattr(self, field.name), 0)

    def reading(self, lengths: Ints) -> Floats:
        """The price of reading instances with these numbers of variables."""
        return self.read + self.read_per_variable * lengths.astype(float)

    def running_total(self, owners: Ints, lengths: Ints) -> Floats:
        """The cost so far after each answer of one round; `owners` are the answers' instances."""
        prices = np.full(len(owners), float(self.answer))
        instances, first = np.unique(owners, return_index=True)
        prices[first] += self.reading(lengths[instances])
        return np.cumsum(prices)
