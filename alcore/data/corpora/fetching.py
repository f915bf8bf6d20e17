"""Finding corpora on this machine, and fetching those that are missing."""

import os
import shutil
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from alcore._utils.caching import cache_folder
from alcore._utils.files import atomic_write
from alcore._utils.process import progress_bar
from alcore._utils.text import Source

#: NLTK repacks archives now and then, so the checksums hold for one commit.
NLTK_COMMIT = "5db857e6f7df11eabb5e5665836db9ec8df07e28"
NLTK_SOURCE = f"https://raw.githubusercontent.com/nltk/nltk_data/{NLTK_COMMIT}/packages/corpora"

#: The checksums of NLTK's archives, from its index.xml.
NLTK_CORPORA = {
    "conll2000": "md5:9529b285edd5fe47271da69df1052301",
    "conll2002": "md5:67bb4ca75fa81544d42a159524726e78",
    "gazetteers": "md5:1dd15c714a2be985c482a13d90e9caa4",
    "names": "md5:93844d7c995ad28f40528c08a3430175",
    "propbank": "md5:2397782c6e6f46c9657f85db8a5421f6",
    "treebank": "md5:78c24a97940c2504d0ad35dd3f8a560b",
}
#: Seconds for a host to take the connection, and that it may then stay silent.
TIMEOUT = (10.0, 30.0)


class CorpusUnavailableError(FileNotFoundError):
    """A corpus is not on this machine and could not be fetched."""


class _DownloadError(OSError):
    """The source did not give the file."""


def named_folders(folder: Source | None) -> list[Path]:
    """Where the user says that corpora are: the given folder, then `$ALCORE_DATA`."""
    if folder is not None and not Path(folder).is_dir():
        raise CorpusUnavailableError(f"{folder} is not a folder")
    return [Path(name) for name in (folder, os.environ.get("ALCORE_DATA")) if name]


def find_file(name: str, folder: Source | None) -> Path | None:
    """A file such as `cora/tagged_headers.txt` in `folder`, `$ALCORE_DATA` or the cache."""
    roots = named_folders(folder)
    places = [place for root in roots for place in (root / name, root / Path(name).name)]
    return next(filter(os.path.isfile, [*places, cache_folder() / "corpora" / name]), None)


def corpus_file(name: str, url: str, checksum: str | None, folder: Source | None = None) -> Path:
    """`find_file`, or else a download to the cache."""
    if found := find_file(name, folder):
        return found
    cached = cache_folder() / "corpora" / name
    try:
        with _alone_in(cached.parent):
            if not cached.is_file():
                _download(url, checksum, cached)
    except OSError as error:
        raise CorpusUnavailableError(
            f"{name} is missing: the download failed ({error}). Get {url} and save it "
            f"as {cached}, or as {name} in the folder that $ALCORE_DATA names"
        ) from None
    return cached


def damaged(path: Source, problem: str) -> ValueError:
    """The error for a corpus that is there, but is not what was published."""
    return ValueError(f"the corpus in {path} is damaged ({problem}); delete it to fetch it anew")


def nltk_corpus(name: str, folder: Source | None = None) -> Path:
    """The folder of one of NLTK's corpora.

    It looks in `folder`, `$ALCORE_DATA`, alcore's cache and NLTK's own folders. Then it downloads
    NLTK's archive, and failing that, conda-forge's package of all NLTK's data.
    """
    import nltk.data

    cached = cache_folder() / "corpora" / name
    roots = [*named_folders(folder), cached.parent, *map(Path, nltk.data.path)]
    places = [place for root in roots for place in (root / name, root / "corpora" / name)]
    if folder is not None and Path(folder).resolve().name == name:
        places.insert(2, Path(folder))
    if found := next(filter(os.path.isdir, places), None):
        return found
    with _alone_in(cached.parent):
        if not cached.is_dir():  # another process may have fetched it while this one waited
            archives = (place.with_suffix(".zip") for place in places)
            if archive := next(filter(os.path.isfile, archives), None):
                _unpack(archive, cached)
            else:
                _fetch(cached)
    return cached


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Wait for other processes that fetch into a folder, and clear what killed ones left."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        for leftover in folder.glob(".partial-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        yield


def _download(url: str, checksum: str | None, target: Path) -> None:
    """Fetch a file, with a checksum such as `sha256:9f86...`. It appears only if all went well."""
    import pooch
    import requests

    def attempt(url: str, path: Any, _: Any, **__: Any) -> None:
        with progress_bar(show=True, desc=target.name, total=1, unit="B", unit_scale=True) as bar:
            try:
                pooch.HTTPDownloader(progressbar=bar, timeout=TIMEOUT)(url, path, None)
            except requests.ConnectionError as error:
                # Only a connection that was never made has a reason. pooch would try it again.
                if reason := getattr(error.args[0], "reason", None):
                    raise _DownloadError(f"the host is out of reach: {reason}") from None
                raise

    name, log = target.name, pooch.get_logger()
    was_disabled = log.disabled
    with atomic_write(target) as scratch:
        source = pooch.Pooch(
            scratch.with_name("pooch"), "", {name: checksum}, {name: url}, retry_if_failed=4
        )
        try:
            log.disabled = True  # its lines would stay in a notebook's output
            fetched = source.fetch(name, downloader=attempt)
        except (requests.RequestException, ValueError) as error:
            raise _DownloadError(error) from None
        finally:
            log.disabled = was_disabled
        shutil.copyfile(fetched, scratch)  # pooch's file is private, and so would any export be


def _fetch(target: Path) -> None:
    name = target.name
    url, archive = f"{NLTK_SOURCE}/{name}.zip", target.parent / ".partial-archive" / f"{name}.zip"
    try:
        _download(url, NLTK_CORPORA[name], archive)
        return _unpack(archive, target)
    except _DownloadError as error:  # no other source would mend a fault of this disk
        reason = f"the download failed ({error})"
    finally:
        shutil.rmtree(archive.parent, ignore_errors=True)
    try:
        _from_conda(target.parent, f"NLTK's corpus {name!r}: {reason}")
        reason += ", and conda-forge's nltk_data lacks it"
    except OSError as error:
        reason += f", and so did conda-forge's nltk_data ({error})"
    if not target.is_dir():
        raise CorpusUnavailableError(
            f"NLTK's corpus {name!r} is missing: {reason}. Get {url} and unpack it as {target}, "
            "or into the folder that $ALCORE_DATA names"
        )


def _unpack(archive: Path, target: Path) -> None:
    try:
        with atomic_write(target) as scratch, zipfile.ZipFile(archive) as opened:
            opened.extractall(scratch.parent)
    except (zipfile.BadZipFile, zlib.error, EOFError, FileNotFoundError) as error:
        raise ValueError(f"{archive} is damaged ({error}); delete it and try again") from None


def _from_conda(corpora: Path, reason: str) -> None:
    client = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if client is None:
        raise OSError("no micromamba, mamba or conda is on the PATH")
    print(
        f"{reason}. Fetching conda-forge's nltk_data instead: 496 MB, "
        "about 3 minutes, 4 GB of disk meanwhile. Only the corpora that alcore uses are kept.",
        file=sys.stderr,
        flush=True,
    )
    scratch = corpora / ".partial-conda"
    try:
        options = ["--yes", "--quiet", "--no-deps", "--override-channels", "-c", "conda-forge"]
        done = subprocess.run(
            [client, "create", "-p", scratch / "env", *options, "nltk_data=2022.05.27"],
            env={**os.environ, "CONDA_PKGS_DIRS": str(scratch / "packages")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise OSError((done.stderr or done.stdout).strip()[-300:])
        for name in NLTK_CORPORA:
            fetched = scratch / "env/lib/nltk_data/corpora" / name
            if fetched.is_dir() and not (corpora / name).exists():
                fetched.rename(corpora / name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def published(corpus: Path) -> Iterator[None]:
    """A published corpus is known to read, so any fault is damage."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise damaged(corpus, str(error)) from None
