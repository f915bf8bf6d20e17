"""The instances of a log that does not quote them, found again in text that is now cut otherwise.

Such a log has a checksum of each instance's tokens, or only a digest of them all. So the text is
cut into tokens as it was then, and an instance ends where its checksum is met.
"""

import hashlib
import json
import re
import zlib
from collections import Counter
from collections.abc import Container, Iterator, Sequence

from alcore._utils.json_lines import Record
from alcore.annotation.pool.data import instance_hashes
from alcore.annotation.pool.letters import Letters, letters
from alcore.data.tokenizing import OLD_WORDS, Tokenizer, composed, tokenize

_WORD_1 = re.compile(r"[\w\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff]+|\S")
_TOKENIZERS: list[Tokenizer] = [OLD_WORDS, "whitespace", _WORD_1.findall, "words", "characters"]
Instances = dict[int, tuple[list[str], int]]  # by number, the tokens and their first letter


def earlier_instances(parts: Sequence[Record], pool: Letters, wanted: set[int]) -> Instances:
    """The log's instances that the pool's text holds, by the tokenizer that finds most `wanted`."""
    best: Instances = {}
    for tokenizer in _TOKENIZERS:
        lines = [
            [_tokens(line, tokenizer) for line in document.text.split("\n")]
            for document in pool.documents
        ]
        documents = [[token for line in own for token in line] for own in lines]
        cuts = documents, [line for own in lines for line in own if line]
        hashes: list[int] = []
        for part in parts:
            hashes += instance_hashes(part) or _proved(part, cuts, len(hashes))
        found = _walked(documents, pool.firsts, hashes)
        best = max(best, found, key=lambda own: len(wanted & own.keys()))
        if wanted <= best.keys():
            break
    return best


def _tokens(text: str, tokenizer: Tokenizer) -> list[str]:
    return composed(text[a:b] for a, b in tokenize(text, tokenizer, limited=False))


def _proved(part: Record, cuts: Sequence[list[list[str]]], first: int) -> list[int]:
    """The checksums of a part without any, if its digest is that of one of these cuts."""
    for rows in cuts:
        contents = [json.dumps(row).encode() for row in rows[first : first + part["instances"]]]
        if hashlib.sha256(b"".join(contents)).hexdigest()[:32] == part["digest"]:
            return list(map(zlib.crc32, contents))
    return [-1] * part["instances"]


def _walked(documents: list[list[str]], firsts: list[int], hashes: list[int]) -> Instances:
    """A document goes on with the log's next instance, or else with one that has no copy."""
    counts = Counter(hashes)
    unique = {checksum: i for i, checksum in enumerate(hashes) if counts[checksum] == 1}
    found: Instances = {}
    expected = 0
    for tokens, position in zip(documents, firsts, strict=False):
        i, start, own = expected, 0, {}
        if not any(_ends(tokens, 0, hashes[i : i + 1])):
            i = next((unique[checksum] for _, checksum in _ends(tokens, 0, unique)), len(hashes))
        while end := next(_ends(tokens, start, hashes[i : i + 1]), None):
            own[i] = tokens[start : end[0]], position
            position += len(letters("".join(own[i][0])))
            i, start = i + 1, end[0]
        if start == len(tokens):
            found.update(own)
            expected = i if own else expected
        else:  # it may only begin like the log's document
            found.update({k: place for k, place in own.items() if k not in found})
    return found


def _ends(tokens: list[str], start: int, hashes: Container[int]) -> Iterator[tuple[int, int]]:
    """Where an instance from `start` on can end, with its checksum: that of its tokens as JSON."""
    running = zlib.crc32(b"[")
    for end in range(start, len(tokens) + 1):
        if (checksum := zlib.crc32(b"]", running)) in hashes:
            yield end, checksum
        if end < len(tokens):
            running = zlib.crc32(
                f"{', ' * (end > start)}{json.dumps(tokens[end])}".encode(), running
            )
