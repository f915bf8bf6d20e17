"""brat's files, which keep the labels apart from the text."""

import re
from pathlib import Path

from alcore._utils.text import malformed, read_text
from alcore.data.corpus import Reading
from alcore.data.readers.fields import Item

BRAT_SPAN = re.compile(r"T\d+\t(\S+) (\d{1,9}) (\d{1,9})((?:;\d+ \d+)*)\t")


def brat_items(path: Path, lines: list[str], encoding: str | None, reading: Reading) -> list[Item]:
    """The document of an `.ann` file, whose text is in the `.txt` beside it."""
    beside = path.with_suffix(".txt")
    if beside == path or not beside.is_file():
        raise ValueError(f"{path} has brat's annotations; name it .ann, and put its .txt beside it")
    text, spans, others = read_text(beside, encoding), [], 0
    for number, line in enumerate(lines, 1):
        if not line.startswith("T"):
            others += bool(line.strip())
        elif not (match := BRAT_SPAN.match(line)):
            raise malformed(path, number, "expected a span such as T1, PER 0 4, Mira between tabs")
        elif match[4]:
            raise malformed(path, number, "the span has a gap, which labels of tokens cannot hold")
        else:
            label, start, end = match.groups()[:3]
            spans.append({"start": start, "end": end, "label": label, "text": line[match.end() :]})
    if others:
        reading.notes.append(f"{others} relation(s), event(s) or note(s) were left")
    return [Item(str(path), {"text": text, "spans": spans})]
