"""Model files: a zip of JSON and raw arrays, which runs no code on loading.

An object is stored as the name of its class, its constructor's arguments and, for a learner, its
attributes that end in an underscore. Only this package's own learners, structures and constraints
are ever built. A new one needs nothing here if it keeps each argument under the argument's name.
"""

import inspect
import json
import pkgutil
import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import alcore.learners
import alcore.structures
from alcore._utils.files import atomic_write, input_refused, keep_private, remember, spare_logs
from alcore.base.encoding import Encoder
from alcore.base.learner import Learner
from alcore.base.structure import Structure
from alcore.base.words import Digested
from alcore.constraints import Constraint, Rule
from alcore.data.spans import OUTSIDE, split_label
from alcore.data.tokenizing import OLD_WORDS

FORMAT, VERSION = "alcore-model", 4
MOST_MODEL_BYTES = 8 * 2**30  # once unzipped
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


def save_model(model: Learner, path: str | PathLike[str]) -> None:
    """Write a fitted model to one file, whole or not at all. A `Rule` is stored by name only."""
    if not isinstance(model, Learner):
        raise ValueError(f"expected a fitted model, such as learner.model, not {model!r:.60}")
    model.check_fitted()
    arrays: list[np.ndarray] = []
    rules: list[Constraint] = []
    stored = _store(model, arrays, rules)
    header = {"format": FORMAT, "version": VERSION, "alcore": alcore.__version__, "model": stored}
    members = {"model.json": json.dumps(header).encode()}
    members |= {f"arrays/{j}": array.tobytes() for j, array in enumerate(arrays)}
    path = _spare_others(path)
    with atomic_write(path) as scratch:
        with zipfile.ZipFile(scratch, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
        try:
            _load(scratch, rules)
        except ValueError as error:
            raise ValueError(
                f"the model would not load again, so it is not saved: {error}"
            ) from None
        for file in scratch, path:  # a file that is replaced hands on its permissions
            keep_private(file)


def load_model(path: str | PathLike[str], *, rules: Iterable[Constraint] = ()) -> Learner:
    """Read a file that `save_model` wrote.

    Args:
        path: the file.
        rules: the model's `Rule`s and constraints of your own classes, which a file cannot hold.
            They are matched by name; those of the same name, in order.
    """
    path = Path(path).expanduser()
    model = _load(path, list(rules))
    remember(path)
    return model


def _load(path: Path, rules: list[Constraint]) -> Learner:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _Loader(archive, rules).model()
        except _DAMAGE as error:
            raise ValueError(f"{path} is not a model file, or is damaged: {error}") from None
        except _Refused as error:
            raise ValueError(f"{path}: {error}") from None
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise ValueError(f"{path} is not a model file, or is damaged: {error!r}") from None


def _spare_others(path: str | PathLike[str]) -> Path:
    """The path, unless a file there holds anything but a model."""
    path = spare_logs(path)
    if path.is_file() and path.stat().st_size and not _is_model_file(path):
        raise input_refused(path, "it is no model file")
    return path


def _is_model_file(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("model.json") as header:
            return f'"{FORMAT}"'.encode() in header.read(100)
    except (*_DAMAGE, KeyError):
        return False


def _pruned(model: Learner) -> Learner:
    """Without the names of features that have no weight, which hold words of unlabelled text."""
    model, encoder = copy(model), model.encoder_
    if encoder.names and len(encoder.names) == len(model.weights_):
        has_weight = np.asarray(model.weights_.any(axis=1))
        model.weights_, model.encoder_ = model.weights_[has_weight], encoder.keeping(has_weight)
    if encoder.parts and encoder.parts.names:
        fixed, rows = np.split(model.joint_, [model.structure.n_joint])
        rows = rows.reshape(len(encoder.parts.names), -1)
        has_weight = np.asarray(rows.any(axis=1))
        model.joint_ = np.append(fixed, rows[has_weight])
        model.encoder_ = replace(model.encoder_, parts=encoder.parts.keeping(has_weight))
    return model


def _classes() -> dict[str, type]:
    """The classes that a file may name."""
    for name in "Labeling", "Perceptron", "Tagger":
        getattr(alcore, name)  # which imports it
    for package in (alcore.structures, alcore.learners):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    found: list[type] = [Learner, Structure, Constraint, Encoder]
    for cls in found:
        found += cls.__subclasses__()
    return {c.__name__: c for c in found if c.__module__.startswith("alcore.") and c is not Rule}


def _rule_name(rule: Constraint) -> str:
    return repr(rule) if isinstance(rule, Rule) else type(rule).__name__


def _store(value: Any, arrays: list[np.ndarray], rules: list[Constraint]) -> Any:
    """`value` as JSON, which refers to the `arrays` and `rules` that this appends."""
    classes = _classes()

    def store(value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, list):
            return [store(item) for item in value]
        if type(value) in _COLLECTIONS.values():
            return {type(value).__name__: [store(item) for item in value]}
        if isinstance(value, Mapping):
            return {"keys": store(list(value)), "values": store(list(value.values()))}
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            arrays.append(value)
            return {"array": len(arrays) - 1, "dtype": value.dtype.str, "shape": value.shape}
        if isinstance(value, pd.DataFrame):
            return {"frame": store(value.to_dict("split"))}
        if isinstance(value, re.Pattern):
            return {"pattern": store(value.pattern), "flags": value.flags}
        if type(value) is Digested:
            return {"digested": store(value.rows)}
        if type(value) is Encoder:
            return {"encoder": value.state()}
        name = type(value).__name__
        if classes.get(name) is type(value):
            value = _pruned(value) if isinstance(value, Learner) else value
            fitted = {k: v for k, v in vars(value).items() if _is_fitted(value, k)}
            return {
                "class": name,
                "arguments": {k: store(v) for k, v in arguments(value).items()},
                "fitted": {k: store(v) for k, v in fitted.items()},
            }
        if isinstance(value, Constraint):
            rules.append(value)
            return {"rule": _rule_name(value)}
        raise ValueError(
            f"a model file cannot hold {value!r:.60}: only alcore's own classes, and labels that "
            "are strings, numbers or tuples; use pickle for this model"
        )

    return store(value)


def _is_fitted(obj: Any, name: str) -> bool:
    return isinstance(obj, Learner) and name.endswith("_") and not name.startswith("_")


class _Refused(Exception):
    """A file is sound, but cannot be loaded here."""


class _Loader:
    def __init__(self, archive: zipfile.ZipFile, rules: list[Constraint]) -> None:
        self.archive, self.rules, self.classes = archive, rules, _classes()
        self.room = MOST_MODEL_BYTES

    def model(self) -> Learner:
        header = json.loads(self.member("model.json"))
        if header["format"] != FORMAT:
            raise ValueError("its format is another")
        if header["version"] not in range(1, VERSION + 1):
            raise _Refused(
                f"a model file of version {header['version']}, and this alcore reads up to "
                f"version {VERSION}; upgrade alcore"
            )
        self.version = header["version"]
        model = self.build(header["model"])
        if not isinstance(model, Learner):
            raise ValueError("it holds no learner")
        _check_shapes(model)
        return model

    def member(self, name: str) -> bytes:
        size = self.archive.getinfo(name).file_size
        self.room -= size
        if self.room < 0:
            raise _Refused(f"over the limit of {MOST_MODEL_BYTES:,} bytes once unzipped")
        with self.archive.open(name) as member:
            return member.read(size)

    def build(self, stored: Any) -> Any:
        match stored:
            case list():
                return [self.build(item) for item in stored]
            case {"keys": keys, "values": values}:
                return dict(zip(self.build(keys), self.build(values), strict=True))
            case {"array": j, "dtype": dtype, "shape": shape} if np.dtype(dtype).kind in "biuf":
                array = np.frombuffer(self.member(f"arrays/{j}"), dtype).reshape(shape)
                return array.astype(array.dtype.newbyteorder("="))
            case {"frame": table}:
                table = self.build(table)
                return pd.DataFrame(table["data"], table["index"], table["columns"])
            case {"pattern": pattern, "flags": flags}:
                return re.compile(pattern, flags & ~re.DEBUG)
            case {"digested": rows}:
                return Digested(self.build(rows))
            case {"tokens": tokens, "y": y}:  # version 2
                return Digested.of(self.build(tokens), self.build(y))
            case {"encoder": state}:
                return Encoder.from_state(state)
            case {"class": "Encoder", "arguments": given}:  # version 1 may also spell it out
                given = {k: self.build(v) for k, v in given.items()}
                return Encoder.from_state(Encoder(**given, version=1).state())
            case {"rule": name}:
                for j, rule in enumerate(self.rules):
                    if _rule_name(rule) == name:
                        return self.rules.pop(j)
                raise _Refused(f"a file cannot hold the code of {name}; pass it in rules=[...]")
            case {"arguments": {"tokenizer": "words"} as given} if self.version < 4:
                return self.build(stored | {"arguments": given | {"tokenizer": OLD_WORDS}})
            case {"class": "Tagger", "arguments": given} if self._misread(given):
                tagger = self.build(stored | {"arguments": given | {"labels": ["any"]}})
                return tagger.set_params(labels=list(tagger.classes_))
            case {"class": name, "arguments": given, "fitted": fitted}:
                if name not in self.classes:
                    raise _Refused(f"this alcore has no class {name!r}")
                obj = self.classes[name](**{k: self.build(v) for k, v in given.items()})
                for key, value in fitted.items():
                    if not _is_fitted(obj, key):
                        raise ValueError(f"{key!r} is not a fitted attribute")
                    setattr(obj, key, self.build(value))
                return obj
            case dict():
                ((kind, items),) = stored.items()
                return _COLLECTIONS[kind](self.build(items))
        return stored

    def _misread(self, given: dict[str, Any]) -> bool:
        """Whether a tagger's names may stand for other labels now, or would be refused."""
        is_old = self.version < 3 or given["fields"]
        return is_old and any(x == OUTSIDE or split_label(x)[0] for x in given["labels"])


def _check_shapes(model: Learner) -> None:
    """Kernels do not check their indices, so the arrays must fit the structure and the encoder."""
    model.check_params()
    if hasattr(model, "check_shapes"):  # its weights have a layout of their own
        model.check_shapes()
        return
    structure, encoder = model.structure, model.encoder_
    n_parts = encoder.parts.n_features or 0 if encoder.parts else 0
    fits = model.weights_.shape == (encoder.n_features, len(structure.labels))
    n_joint = structure.n_joint + structure.per_part_feature * n_parts
    if not (fits and model.joint_.shape == (n_joint,)):
        raise ValueError("the weights do not fit the labels and features")


def with_labels(obj: Any, labels: Iterable[Any]) -> Any:
    """A learner or a structure like `obj`, with those of the `labels` that it lacks added."""
    known = getattr(obj, "structure", obj).labels
    if not (new := [label for label in dict.fromkeys(labels) if label not in known]):
        return obj
    if hasattr(obj, "with_more_labels"):
        return obj.with_more_labels(new)
    given = arguments(obj)
    if "structure" in given:
        return type(obj)(**given | {"structure": with_labels(given["structure"], new)})
    if "labels" not in given:
        raise ValueError(f"cannot add a label: {type(obj).__name__} has no argument `labels`")
    return type(obj)(**given | {"labels": [*given["labels"], *new]})


def arguments(obj: Any) -> dict[str, Any]:
    """The constructor's arguments that would build `obj` again."""
    if isinstance(obj, Learner):
        return obj.get_params(deep=False)
    names = inspect.signature(type(obj)).parameters
    if lacking := [name for name in names if not hasattr(obj, name)]:
        raise ValueError(
            f"cannot build this {type(obj).__name__} again: it must keep its argument "
            f"{lacking[0]!r} as an attribute of that name"
        )
    given = {name: getattr(obj, name) for name in names}
    if "constraints" in given:  # as declared: a rule about every field must reach a new label too
        given["constraints"] = getattr(obj, "declared", obj.constraints)
    return given
