"""From the weights, limits and checks that the user typed to a `Goal`."""

import math
import re

import numpy as np

from qtlcli.analyses.predict import traits_named
from qtlcli.breeding.goal import Goal, Limit
from qtlcli.config.schema import Choose
from qtlcli.errors import InputError, counted, listing, suggest
from qtlcli.io.tables.ids import respell
from qtlcli.prediction.model import FittedModel


def weights_of(options: Choose, fitted: FittedModel) -> dict[str, float]:
    """By the name of a trait, or of one that was fitted by environment."""
    if not options.weights:
        name, *others = dict.fromkeys(trait.rsplit("@", 1)[0] for trait in fitted.traits)
        if others:
            raise InputError(
                f"Say what a unit of each trait is worth, as in --weight {name}=1 --weight {others[0]}=-0.5. The "
                f"model has {listing([name, *others], 12)}."
            )
        raise InputError(f"Is more {name} better, or less? Give --weight {name}=1, or --weight {name}=-1.")
    weights: dict[str, float] = {}
    for text in options.weights:
        name, _, number = text.rpartition("=")
        weight = _number(number if name else "", f"--weight {text}", "TRAIT=NUMBER, as in yield=1.5")
        if (name := _term(name, fitted, f"--weight {text}")) in weights:
            raise InputError(f"--weight {text}: {name} has a weight already. Give it one.")
        weights[name] = weight
    if not any(weights.values()):
        raise InputError("Every weight is 0, so no line is better than another.")
    return weights


def goal_of(options: Choose, fitted: FittedModel, ids: list[str]) -> Goal:
    """For the lines with these `ids`."""
    names = respell([name.strip() for name in options.checks], ids)
    for name in names:
        if name not in ids:
            advice = "Repeat --check for each." if "," in name else suggest(name, ids)
            raise InputError(
                f"The check {name!r} has no genotypes. Add its calls, or drop it; for a config's checks, that is "
                f"--set 'choose.checks=[]'. {advice}"
            )
    if (checks := np.isin(ids, names)).all():
        raise InputError("Every line is a check, so there is none to choose.")
    limits, keep = [_limit(text, fitted) for text in options.limits], _count(str(options.top), int((~checks).sum()))
    weights = weights_of(options, fitted)
    terms = {name: traits_named(name, fitted) for name in (*weights, *(limit.name for limit in limits))}
    return Goal(terms=terms, weights=weights, limits=limits, checks=checks, keep=keep)


def _term(name: str, fitted: FittedModel, place: str) -> str:
    """As the model spells it."""
    known = fitted.trait_names
    (name,) = respell([name.strip()], known)
    if name not in known:
        advice = "Repeat the option for each." if re.search("[<>=]", name) else suggest(name, sorted(known))
        raise InputError(f"{place}: the model has no trait {name!r}. {advice}")
    return name


def _limit(text: str, fitted: FittedModel) -> Limit:
    plain = text.replace("\u2264", "<=").replace("\u2265", ">=").replace("=<", "<=").replace("=>", ">=")
    match = re.fullmatch(r"(.+)([<>])(=?)([^<>]+)", plain.strip())
    name, side, equals, number = (part.strip() for part in match.groups()) if match else [""] * 4
    bound = _number(number, f"--limit {text}", "a trait, < or >, and a number, in quotes, as in 'height<=100'")
    name = _term(name, fitted, f"--limit {text}")
    return Limit(f"{name} {side}{equals} {number}", name, side == "<", bound, not equals)


def _count(top: str, candidates: int) -> int:
    number = _number(top.strip().removesuffix("%"), f"--top {top}", "a share or a count, such as 10% or 25")
    share = number / 100 if "%" in top else number if number < 1 else None
    if number <= 0 or (number % 1 if share is None else share > 1):
        raise InputError(f"--top {top} is no share of the lines, and no count. Write one, such as 10% or 25.")
    if share is None and number > candidates:
        raise InputError(f"--top {top} is more than the {counted(candidates, 'candidate')}. For a share, write {top}%.")
    return int(number) if share is None else max(math.floor(share * candidates + 0.5), 1)


def _number(text: str, place: str, form: str) -> float:
    text = text.strip().replace("\u2212", "-")
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", text):
        raise InputError(f"{place}: write {form}" + (", with a decimal point." if "," in text else "."))
    return float(text)
