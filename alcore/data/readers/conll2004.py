"""CoNLL-2004 as its organisers distributed it: for each part, one file for each layer."""

import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path

from alcore._utils.limits import check_size
from alcore._utils.text import Source, malformed
from alcore.data.readers.roles import Table, read_tables
from alcore.data.sentence import Sentence

RELEASE = "conll04st-release"
SPLITS = ("train", "dev", "test")
#: The fourth layer, named entities, is in no feature.
LAYERS = ("words.{}", "synt.{}.pred", "props.{}")
_NAMES = {layer.format(split) for layer in LAYERS for split in SPLITS}


def is_release(source: Source) -> bool:
    """Whether a source is the name "conll2004", a tar archive, or a folder with the layers."""
    if source in ("conll2004", "wsj"):
        return source == "conll2004"
    path = Path(source)
    if path.is_dir():
        return any(name.startswith("words.") for name in _layer_files(path))
    return path.name.lower().endswith((".tar.gz", ".tgz", ".tar"))


def read_release(path: Path, split: str | None, encoding: str | None) -> list[Sentence]:
    """The sentences of one part, or of all that are there."""
    with _opened(path) as files:
        present = [s for s in SPLITS if any(layer.format(s) in files for layer in LAYERS)]
        sentences: list[Sentence] = []
        for part in [split] if split else present or SPLITS:
            names = [layer.format(part) for layer in LAYERS]
            if missing := [f"{name}.gz" for name in names if name not in files]:
                raise FileNotFoundError(f"{path} lacks CoNLL-2004's {', '.join(missing)}")
            sentences += _joined([files[name] for name in names], encoding)
        return sentences


def _layer_files(folder: Path) -> dict[str, Path]:
    """The layers in a folder, or in the release's own folder inside it; gzipped or not."""
    found = sorted([*folder.glob("*"), *folder.glob(f"{RELEASE}/*")], reverse=True)
    return {name: path for path in found if (name := path.name.removesuffix(".gz")) in _NAMES}


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, Path]]:
    """The layers' files. An archive's are copied out by name, so its own paths are never used."""
    if path.is_dir():
        yield _layer_files(path)
        return
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with tarfile.open(path) as archive:
                for member in filter(tarfile.TarInfo.isfile, archive):
                    name = Path(member.name).name
                    if name.removesuffix(".gz") in _NAMES and (file := archive.extractfile(member)):
                        check_size(f"{name} in {path}", member.size)
                        with Path(scratch, name).open("wb") as copy:
                            shutil.copyfileobj(file, copy)
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is not a whole tar archive: {error}") from None
        try:
            yield _layer_files(Path(scratch))
        except ValueError as error:
            raise ValueError(str(error).replace(scratch, str(path))) from None


def _joined(paths: list[Path], encoding: str | None) -> Iterator[Sentence]:
    layers = [read_tables(path, encoding) for path in paths]
    for number, tables in enumerate(zip_longest(*layers), 1):
        if None in tables:
            longer = next(table for table in tables if table is not None)
            raise longer.error(0, f"sentence {number} is missing from {paths[tables.index(None)]}")
        words, syntax, roles = tables
        _check(words, syntax, roles)
        yield roles.assemble(
            words.columns[0],
            syntax.columns[0],
            syntax.syntax(syntax.columns[1:]),
            roles.columns[0],
            roles.columns[1:],
        )


def _check(words: Table, syntax: Table, roles: Table) -> None:
    for table, width, wanted in (words, 1, "a word"), (syntax, 3, "a tag, a chunk and a clause"):
        if len(table.columns) != width:
            raise table.error(0, f"expected {wanted}, found {len(table.columns)} column(s)")
    for table in syntax, roles:
        if len(table.numbers) != len(words.numbers):
            raise malformed(
                table.path,
                table.numbers[0],
                f"this sentence has {len(table.numbers)} tokens, but {len(words.numbers)} at line "
                f"{words.numbers[0]} of {words.path.name}",
            )
