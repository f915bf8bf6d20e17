"""Pretrained encoders by name or folder, and the cache that lets each text be encoded once."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from alcore._utils.caching import cache_folder

RECIPE = 3  # of the vectors; raise it when `transformer` changes them. A tagger keeps its own
PRECISION = "float32"  # in 16 bits, a vector would depend on the processor and on its batch
_MODEL_FILES = (".json", ".safetensors", ".bin", ".txt", ".model")
_CREATE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, data BLOB, checksum INTEGER)"
_SELECT = "SELECT key, CAST(data AS BLOB), checksum FROM vectors WHERE key = ?"
_INSERT = "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)"
_NO_DAMAGE = sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR


def find_revision(encoder: str) -> str:
    """What tells this encoder from any other of its name: a commit, or a digest of a folder."""
    _need_extra(encoder)
    folder = Path(encoder).expanduser()
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise ValueError(f"the folder {encoder} has no config.json, so it holds no encoder")
        files = sorted(path for path in folder.iterdir() if path.suffix in _MODEL_FILES)
        return _digest(tuple((path, path.stat().st_mtime_ns) for path in files))
    if folder.is_absolute() or encoder.startswith("."):
        raise ValueError(f"the encoder's folder {encoder} does not exist")
    return _commit(encoder)


def word_vectors(
    encoder: str, revision: str, recipe: int, sentences: Sequence[Sequence[str]], *, cache: bool
) -> Iterator[tuple[int, np.ndarray]]:
    """The index and the vectors, `[word, dimension]`, of each sentence with words, in any order.

    With `cache`, each batch is on the disk before it is given out, so an interruption loses none.
    """
    copies: dict[bytes, list[int]] = {}
    for i, words in enumerate(sentences):
        if len(words):
            copies.setdefault(hashlib.sha256(json.dumps(words).encode()).digest(), []).append(i)

    def given_out(key: bytes, blob: bytes) -> Iterator[tuple[int, np.ndarray]]:
        for i in copies.pop(key):
            yield i, np.frombuffer(blob, "<f2").reshape(len(sentences[i]), -1)

    path = _cache_file(f"{revision} {recipe} {PRECISION}") if cache else None
    for key, blob, checksum in _execute(path, _SELECT, [[key] for key in copies]):
        if key in copies and blob and checksum == zlib.crc32(key + blob):
            yield from given_out(key, blob)
    if not (missing := list(copies)):
        return
    texts = [sentences[copies[key][0]] for key in missing]
    for done in _transformer(encoder, revision, recipe).vectors(texts):
        if not all(np.isfinite(vectors).all() for vectors in done.values()):
            raise ValueError(f"the encoder {encoder!r} gives NaN, so its weights are damaged")
        blobs = {missing[j]: v.clip(-6e4, 6e4).astype("<f2").tobytes() for j, v in done.items()}
        _execute(path, _INSERT, [[k, blob, zlib.crc32(k + blob)] for k, blob in blobs.items()])
        for key, blob in blobs.items():
            yield from given_out(key, blob)


def _cache_file(kind: str) -> Path:
    """Where vectors of one kind are kept. Text can be guessed from them, so it is private."""
    folder = cache_folder() / "vectors"
    folder.mkdir(exist_ok=True)
    with suppress(OSError):  # some file systems refuse any chmod
        folder.chmod(0o700)
    return folder / f"{hashlib.sha256(kind.encode()).hexdigest()[:24]}.sqlite"


def _execute(path: Path | None, statement: str, rows: list[list[Any]]) -> list[Any]:
    """All that a statement finds for these rows, in one transaction. A damaged file is deleted."""
    if path is None:
        return []
    if not path.exists():
        path.touch(0o600)
    try:
        with closing(sqlite3.connect(path, timeout=120)) as database, database:
            database.text_factory = bytes  # damage may turn a value into text
            database.execute(_CREATE)
            return [found for row in rows for found in database.execute(statement, row)]
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorcode", 0) % 256 in _NO_DAMAGE:
            raise OSError(
                f"the cache of word vectors {path} failed ({error}); set $ALCORE_CACHE to a folder "
                "with room"
            ) from None
        path.unlink(missing_ok=True)
        return []


@lru_cache(maxsize=1)
def _transformer(encoder: str, revision: str, recipe: int) -> Any:
    _need_extra(encoder)
    folder = Path(encoder).expanduser()
    is_local = revision.startswith("sha256:")
    if is_local and not (folder.is_dir() and find_revision(encoder) == revision):
        raise ValueError(
            f"the encoder's folder {encoder} is gone, or its files are not those that this tagger "
            "was trained with; put them back, call set_params(encoder=their_new_folder), or fit "
            "the tagger again"
        )
    from alcore.text.transformer import Transformer

    source, commit = (str(folder), None) if is_local else (encoder, revision)
    with _explained(encoder):
        return Transformer(source, commit, recipe, PRECISION)


@lru_cache
def _commit(encoder: str) -> str:
    from huggingface_hub import hf_hub_download

    with _explained(encoder):
        return Path(hf_hub_download(encoder, "config.json")).parent.name


@lru_cache
def _digest(files: tuple[tuple[Path, int], ...]) -> str:
    digest = hashlib.sha256()
    for path, _ in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def _need_extra(encoder: str) -> None:
    if lacking := [name for name in ("torch", "transformers") if not find_spec(name)]:
        raise ImportError(
            f"the encoder {encoder!r} needs {' and '.join(lacking)}: pip install 'alcore[text]'. "
            "A Tagger with encoder=None needs neither"
        )


@contextmanager
def _explained(encoder: str) -> Iterator[None]:
    """Failures come from five libraries, and the cause is at the end of a chain of them."""
    try:
        yield
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        reason = " ".join(str(cause).split())[:400]
        if "trust_remote_code" in str(error):
            reason = "it needs code of its own, which alcore never runs"
        raise OSError(
            f"cannot load the encoder {encoder!r} ({type(cause).__name__}: {reason}). Give the "
            "name of a model on the Hugging Face hub, or a folder that holds one"
        ) from error
