"""Merge a YAML file, `--set` pairs and flags into settings."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import inspect

from qtlcli.config.schema import Settings
from qtlcli.errors import InputError, nearest

_NULLS = ("", "~", "null")
_SCALARS = inspect.IntType, inspect.FloatType, inspect.BoolType
_TRUTH = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}


def load_settings(
    config: str | Path | None = None, overrides: Mapping[str, Any] | None = None, pairs: Iterable[str] = ()
) -> Settings:
    """Settings from a config file, beaten by KEY=VALUE `pairs`, beaten by `overrides` such as {"cv.folds": 5}."""
    layers = [
        (str(config), Path(config).parent, _read(Path(config))) if config else ("", Path(), {}),
        *_pair_layers(pairs),
        ("the command line", Path(), overrides or {}),
    ]
    tree: dict[str, Any] = {"config": str(config) if config else None}
    sources = {}
    for source, folder, layer in layers:
        for key, value in _entries(layer, source):
            *sections, leaf = key.split(".")
            branch = tree
            for section in sections:
                branch = branch.setdefault(section, {})
            if value is None or value in _NULLS:
                branch.pop(leaf, None)
            else:
                branch[leaf], sources[key] = _coerce(value, keys()[key], folder, f"{source}: {key}"), source
    try:
        return msgspec.convert(tree, Settings, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).replace("`", "").partition(" - at $.")
        key = re.sub(r"\[\d+\]", "", place)
        problem = problem.replace(" | null", "").replace("got str", "got other text")
        raise InputError(f"{sources.get(key, 'settings')}: bad value for {key}. {problem}.") from None


@cache
def keys() -> dict[str, inspect.Type]:
    """Every dotted key, with its type."""

    def walk(kind: inspect.Type, prefix: str) -> Iterator[tuple[str, inspect.Type]]:
        if isinstance(kind, inspect.StructType):
            for field in kind.fields:
                yield from walk(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix[:-1], kind.types[0] if isinstance(kind, inspect.UnionType) else kind

    return {key: kind for key, kind in walk(inspect.type_info(Settings), "") if key != "config"}


def input_files(settings: Settings) -> list[str]:
    """The data files that the settings name."""
    named = (attrgetter(key)(settings) for key, kind in keys().items() if key != "out" and is_path(kind))
    return [name for own in named if own for name in _items(own)]


def is_path(kind: inspect.Type) -> bool:
    """Whether a key of this type names a file, or several."""
    return isinstance(kind.item_type if isinstance(kind, inspect.VarTupleType) else kind, inspect.Metadata)


class _TextLoader(yaml.BaseLoader):
    """Keeps every scalar as text, so that a trait may be called `no` or `007`, and refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is set twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _parse(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}. Write `key: value`, indented with spaces.") from None
    except RecursionError:
        raise InputError(f"{source} is nested too deeply to be a config. Write `key: value` lines.") from None
    except yaml.YAMLError:
        raise InputError(f"{source} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None


def _read(path: Path) -> Mapping[str, Any]:
    try:
        content = _parse(path.read_bytes(), str(path)) or {}
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    return content


def _pair_layers(pairs: Iterable[str]) -> list[tuple[str, Path, Mapping[str, Any]]]:
    """A key that is set twice gets both values if it is a list, and the later if it is a number or a switch."""
    given: dict[str, tuple[str, Any]] = {}
    for pair in pairs:
        source = f"--set {pair}"
        for key, value in _entries(_pair(pair), source):
            earlier = given[key][1] if key in given and value not in _NULLS else ""
            if earlier not in _NULLS and isinstance(keys()[key], inspect.VarTupleType):
                value = [*_items(earlier), *_items(value)]
            elif earlier not in (*_NULLS, value) and not isinstance(keys()[key], _SCALARS):
                raise InputError(f"{source}: {key} is set twice, also to {earlier!r}. Give it once.")
            given[key] = source, value
    return [(source, Path(), {key: value}) for key, (source, value) in given.items()]


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _pair(pair: str) -> Mapping[str, Any]:
    key, equals, value = pair.partition("=")
    if not equals:
        raise InputError(f"--set {pair}: write KEY=VALUE, as in --set cv.folds=5.")
    return {key: _parse(value, f"--set {pair}") if value.lstrip().startswith(("[", "{")) else value.strip()}


def _entries(layer: Mapping[str, Any], source: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The layer's values under their dotted keys, forgiving letter case and hyphens."""
    known = {key.casefold(): key for key in keys()}
    for name, value in layer.items():
        typed = prefix + name.strip()
        key = typed.casefold().replace("-", "_")
        if key in known:
            yield known[key], value
        elif not any(other.startswith(key + ".") for other in known):
            raise InputError(f"{source}: unknown key {typed!r}. Did you mean {_nearest_key(key)!r}?")
        elif isinstance(value, dict):
            yield from _entries(value, source, key + ".")
        elif value not in _NULLS:
            example = next(other for other in keys() if other.startswith(key + "."))
            raise InputError(f"{source}: {typed!r} is a section. Set a key inside it, such as {example}.")


def _nearest_key(key: str) -> str | None:
    by_leaf = {other.rpartition(".")[2]: other for other in reversed(keys())}
    sections = {other.partition(".")[0] for other in keys()}
    if close := nearest(key, [*keys(), *sections], 0.8):
        return close
    leaf = nearest(key.rpartition(".")[2], by_leaf, 0.7)
    return by_leaf[leaf] if leaf else nearest(key, keys(), 0)


def _at_home(path: str, place: str) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        if Path(path).exists():  # such as a spreadsheet's ~$trial.xlsx
            return Path(path)
        raise InputError(f"{place}: there is no home folder {Path(path).parts[0]}. Write the whole path.") from None


def _coerce(value: Any, kind: inspect.Type, folder: Path, place: str) -> Any:
    if isinstance(value, Mapping) and kind is keys()["choose.weights"]:
        value = [f"{trait}={weight}" for trait, weight in value.items()]
    if isinstance(kind, inspect.VarTupleType):
        return [_coerce(item, kind.item_type, folder, place) for item in _items(value)]
    if not isinstance(value, str | Path):
        return value
    text = str(value)
    if is_path(kind):
        return text if text == "-" else str(folder / _at_home(text, place))
    if isinstance(kind, inspect.FloatType):
        with suppress(ValueError):
            return float(text)  # msgspec would refuse .05
    if isinstance(kind, inspect.BoolType):
        return _TRUTH.get(text.casefold(), text)
    if isinstance(kind, inspect.LiteralType):
        choices = {str(choice).casefold(): choice for choice in kind.values}
        if text.casefold() not in choices:
            raise InputError(f"{place} cannot be {text!r}. Choose from {', '.join(map(str, kind.values))}.")
        return choices[text.casefold()]
    return text
