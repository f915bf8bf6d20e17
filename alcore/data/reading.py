"""What a reader understood of a file."""

from dataclasses import dataclass, field
from typing import Any

from alcore._utils.checks import warn


@dataclass
class Reading:
    """How a corpus was read.

    Attributes:
        format: the format of the file, and the tool that wrote it if that shows.
        taken: the column or field that gave each thing, as in `{"labels": "ner_tags"}`.
        left: the other columns or fields.
        scheme: how the file writes its labels.
        notes: what the file decided, such as that some records were rejected.
        doubts: what was left out, or may surprise. Each of these was also a warning.
        skipped: the place and the fault of each record that `errors="skip"` left out.
        name: the file, as errors and warnings call it.
    """

    format: str = ""
    taken: dict[str, Any] = field(default_factory=dict)
    left: list[Any] = field(default_factory=list)
    scheme: str | None = None
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    name: str = "the data"

    def undecided(self, question: str) -> ValueError:
        """The error for a file that allows two readings. It names the argument that settles it."""
        return ValueError(f"{self.name}: {question}")

    def warn(self) -> None:
        """Tell the doubts to whoever called the reader."""
        for doubt in self.doubts:
            warn(f"{self.name}: {doubt}")

    def lines(self) -> list[str]:
        """The same in words."""
        rows = {
            "format": self.format,
            "taken": ", ".join(f"{role} from {_shown(name)}" for role, name in self.taken.items()),
            "left": ", ".join(map(_shown, self.left[:20])) + ", …" * (len(self.left) > 20),
            "scheme": self.scheme,
        }
        remarks = [f"note: {note}" for note in self.notes + self.doubts]
        return [f"{name}: {value}" for name, value in rows.items() if value] + remarks


def _shown(name: Any) -> str:
    return f"column {name}" if isinstance(name, int) else repr(name)
