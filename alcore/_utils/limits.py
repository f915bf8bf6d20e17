"""Sizes far above real use, past which work is refused before memory is spent on it."""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence, Sized
from pathlib import Path

MOST_TOKENS = 100_000  # in one instance
MOST_LABELS = 1_000
MOST_SCORES = 500_000_000  # tokens of the pool times labels: one table of scores is then 4 GB
MOST_LINE_BYTES = 16 * 2**20
MOST_FILE_BYTES = 2**30  # once unzipped
MOST_MODEL_BYTES = 8 * 2**30  # once unzipped


def check_length(n_tokens: int, where: str, advice: str = "split it") -> None:
    """Refuse an instance that is too long."""
    if n_tokens > MOST_TOKENS:
        raise ValueError(f"{where} has more than {MOST_TOKENS:,} tokens, the limit; {advice}")


def check_instances(name: object, instances: Iterable[Sized], advice: str = "split it") -> None:
    """Refuse a file in which an instance is too long."""
    for i, instance in enumerate(instances):
        check_length(len(instance), f"{name}, instance {i},", advice)


def check_pool(lengths: Sequence[int], n_labels: int) -> None:
    """Refuse a pool with too long an instance, too many labels, or too many of both."""
    if n_labels > MOST_LABELS:
        raise ValueError(f"there are {n_labels:,} labels; the limit is {MOST_LABELS:,}")
    for i, length in enumerate(lengths):
        check_length(length, f"X[{i}]")
    if sum(lengths) * n_labels > MOST_SCORES:
        raise ValueError(
            f"{sum(lengths):,} tokens times {n_labels:,} labels is over the limit of "
            f"{MOST_SCORES:,}; label a sample of the pool"
        )


def check_size(name: object, n_bytes: int) -> None:
    """Refuse a file that is too large."""
    if n_bytes > MOST_FILE_BYTES:
        raise ValueError(f"{name} is over the limit of {MOST_FILE_BYTES:,} bytes; split it")


def check_file(path: Path) -> None:
    """Refuse a file that is too large or has too long a line, reading a little at a time."""
    for _ in _chunks(path):
        pass


def read_bytes(path: Path) -> bytearray:
    """The content of a plain or gzipped file, if it is within the limits."""
    if path.is_file():  # a pipe can be read only once
        check_file(path)
    content = bytearray()
    for chunk in _chunks(path):
        content += chunk
    return content


def _chunks(path: Path) -> Iterator[bytes]:
    check_size(path, path.stat().st_size)
    with path.open("rb") as raw:
        start = raw.peek(4)[:4]
        if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise ValueError(
                f"{path} is a workbook or an archive, not a text file; save it as CSV, or pass "
                "the table from pandas.read_excel(path, dtype=str, keep_default_na=False)"
            )
        if start == b"PAR1" and path.suffix.lower() != ".txt":
            raise ValueError(f"{path} is Parquet; pass the table from pandas.read_parquet(path)")
        stream = gzip.GzipFile(fileobj=raw) if start[:2] == b"\x1f\x8b" else raw
        total, line, run = 0, 1, 0
        try:
            while chunk := stream.read(2**16):
                total += len(chunk)
                end = re.search(rb"[\r\n]", chunk)
                run += end.start() if end else len(chunk)
                if run > MOST_LINE_BYTES:
                    raise ValueError(
                        f"{path}, line {line}: over the limit of {MOST_LINE_BYTES:,} bytes"
                    )
                check_size(path, total)
                if end:
                    line += chunk.count(b"\n") or chunk.count(b"\r")
                    run = len(chunk) - 1 - max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
                yield chunk
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from None
