"""The ways in which a command ends badly, and the wording that their messages share."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches


class InputError(Exception):
    """Bad usage or input (exit 2). The message names the file, the place and the fix."""


class RunError(Exception):
    """The input was fine, but the run or some of its traits failed (exit 1)."""


class TraitError(ValueError):
    """One trait's data cannot support the analysis. That trait fails, and the others go on."""


def raise_failures(failures: Mapping[str, str], out: object) -> None:
    """End a run whose other results are written. `failures` says why each failed trait failed."""
    if failures:
        raise RunError(f"{'; '.join(failure_lines(failures))}. The rest was written" + (f" to {out}." if out else "."))


def require_some(traits: Iterable[str], failures: Mapping[str, str]) -> None:
    """End a run in which every trait failed, before it replaces earlier results."""
    if set(traits) <= set(failures):
        raise RunError(f"{'; '.join(failure_lines(failures))}. Nothing was written.")


def failure_lines(failures: Mapping[str, str]) -> list[str]:
    return [f"{name} failed: {reason}" for name, reason in failures.items()]


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that is most like `name`, whatever its letter case."""
    folded = {other.casefold(): other for other in known}
    matches = get_close_matches(name.casefold(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists some."""
    known = list(known)
    match = nearest(name, known)
    return f"Did you mean {match!r}?" if match else f"Choose from {listing(known, 12)}."


def known(names: Collection[str], table: Collection[str], noun: str) -> list[str]:
    """The names, checked, and in the table's order."""
    for name in names:
        if name.casefold() not in table:
            raise InputError(f"There is no {noun} {name!r}. {suggest(name, table)}")
    return [name for name in table if name in map(str.casefold, names)]


def listing(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and a count of the rest."""
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(number: int, noun: str) -> str:
    """'1 line', '2 lines'."""
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return f"{noun[:-1]}ies" if noun.endswith(("ry", "ty")) else f"{noun}s"
