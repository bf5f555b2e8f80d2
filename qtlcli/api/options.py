"""From keyword arguments to a running job."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from qtlcli.analyses.job import Job, start_job
from qtlcli.config import Settings, load_settings
from qtlcli.config.load import is_path, keys
from qtlcli.errors import InputError, failure_lines, suggest
from qtlcli.io.tables.frame import Frame

type Table = str | PathLike[str] | pd.DataFrame
type Source = Table | Sequence[Table] | None  # only phenotypes may be several
LINE_SECTIONS = ("data", "cv", "grid", "loci")
_PLURALS = {"model": "models", "method": "methods", "trait": "traits", "covariate": "covariates"}
_PLURALS |= {"feature": "features", "locus": "loci", "weight": "weights", "limit": "limits", "check": "checks"}


class AnalysisWarning(UserWarning):
    """What the command would log as a warning, or a trait that failed."""


@contextmanager
def job_for(sections: Iterable[str], options: Mapping[str, Any], **sources: Source) -> Iterator[Job]:
    """A keyword is a config key, with or without its section, which is then the first of `sections` that has it."""
    given = {name: value for name, value in {**options, **sources}.items() if value is not None}
    config, tables, overrides = given.pop("config", None), {}, {}
    for key, value in _keyed(given, sections):
        parts = list(value) if isinstance(value, list | tuple) else [value]
        if is_path(keys()[key]) and any(isinstance(part, pd.DataFrame | pd.Series) for part in parts):
            tables[key] = parts
        elif isinstance(value, pd.DataFrame):
            raise InputError(f"{key} takes no DataFrame. Those go in {', '.join(_tables())}.")
        else:
            is_array = isinstance(value, np.ndarray | np.generic | pd.Index | pd.Series)
            overrides[key] = value.tolist() if is_array else value
    with start_job(_with_frames(load_settings(config, overrides), tables)) as job:
        yield job
    for message in (*job.messages.warnings, *failure_lines(job.failures)):
        warnings.warn(message, AnalysisWarning, stacklevel=4)


def _keyed(options: Mapping[str, Any], sections: Iterable[str]) -> Iterator[tuple[str, Any]]:
    known = {key: key for key in keys() if key != "out"}
    for section in reversed(list(sections)):
        known |= {key.partition(".")[2]: key for key in keys() if key.startswith(f"{section}.")}
    for name, value in options.items():
        if isinstance(value, Mapping) and name not in known and name not in _PLURALS:
            yield from _keyed({f"{name}.{leaf}": own for leaf, own in value.items()}, ())
        elif key := known.get(name) or known.get(_PLURALS.get(name, "")):
            yield key, value
        else:
            advice = "Call write() on the result." if name == "out" else suggest(name, known)
            raise InputError(f"There is no option {name!r}. {advice}")


def _tables() -> list[str]:
    return [key.rpartition(".")[2] for key, kind in keys().items() if is_path(kind) and key != "out"]


def _with_frames(settings: Settings, tables: Mapping[str, list[Any]]) -> Settings:
    for key, parts in tables.items():
        section, leaf = key.split(".")
        if leaf in ("ped", "dat", "freq"):
            raise InputError(f"{leaf} takes the path of a MERLIN file, not a DataFrame.")
        if parts[1:] and leaf != "phenotypes":
            raise InputError(f"{leaf} takes one table. Only phenotypes stack.")
        roles = [leaf.removesuffix("_file") + f" {number}" * bool(parts[1:]) for number in range(1, len(parts) + 1)]
        sources = tuple(
            Frame.of(pd.DataFrame(part), role) if isinstance(part, pd.DataFrame | pd.Series) else str(part)
            for part, role in zip(parts, roles)
        )
        value = sources if leaf == "phenotypes" else sources[0]
        changed = msgspec.structs.replace(getattr(settings, section), **{leaf: value})
        settings = msgspec.structs.replace(settings, **{section: changed})
    return settings
