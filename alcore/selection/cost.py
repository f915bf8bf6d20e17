"""What labels cost: reading an instance and giving each answer, or a person's seconds on text."""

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

    def running_total(self, owners: Ints, lengths: Ints, marks: Ints | int = 1) -> Floats:
        """The cost so far after each label of one round; `owners` are the labels' instances.

        `marks` counts the spans that are given or mended at each, which only `Seconds` charges by.
        """
        prices = np.zeros(len(owners)) + self.answer * (marks if isinstance(self, Seconds) else 1)
        instances, first = np.unique(owners, return_index=True)
        prices[first] += self.reading(lengths[instances])
        return np.cumsum(prices)


class Seconds(Cost):
    """The time that a person takes to label text, as a `Cost`.

    In a whole passage, only the spans that the model's suggestion has wrong take time to mark. A
    question about one word or span always does.

    Args:
        word: the seconds to read one word.
        span: to give one span, to mend it, or to remove it.
        passage: to accept a passage, and turn to the next.
    """

    def __init__(self, *, word: float = 0.25, span: float = 2.0, passage: float = 1.0) -> None:
        for name, price in {"word": word, "span": span, "passage": passage}.items():
            number(f"the price {name}", price, 0)
        super().__init__(read=passage, read_per_variable=word, answer=span)

    def __repr__(self) -> str:
        return f"Seconds(word={self.read_per_variable}, span={self.answer}, passage={self.read})"
