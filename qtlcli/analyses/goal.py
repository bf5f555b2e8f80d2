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
    """A trait that was fitted by environment shares its weight among them."""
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
        for trait in (traits := traits_named(name.strip(), fitted)):
            if trait in weights:
                raise InputError(f"--weight {text}: {trait} has a weight already. Give it one.")
            weights[trait] = weight / len(traits)
    if not any(weights.values()):
        raise InputError("Every weight is 0, so no line is better than another.")
    return weights


def goal_of(options: Choose, fitted: FittedModel, ids: list[str]) -> Goal:
    """For the lines with these `ids`."""
    names = respell([name.strip() for name in options.checks], ids)
    for name in names:
        if name not in ids:
            raise InputError(f"The check {name!r} has no genotypes. {suggest(name, ids)}")
    if (checks := np.isin(ids, names)).all():
        raise InputError("Every line is a check, so there is none to choose.")
    limits, keep = [_limit(text, fitted) for text in options.limits], _count(str(options.top), int((~checks).sum()))
    return Goal(weights=weights_of(options, fitted), limits=limits, checks=checks, keep=keep)


def _limit(text: str, fitted: FittedModel) -> Limit:
    plain = text.replace("\u2264", "<=").replace("\u2265", ">=").replace("=<", "<=").replace("=>", ">=")
    match = re.fullmatch(r"(.+)([<>])(=?)([^<>]+)", plain.strip())
    name, side, equals, number = (part.strip() for part in match.groups()) if match else [""] * 4
    bound = _number(number, f"--limit {text}", "a trait, < or >, and a number, in quotes, as in 'height<=100'")
    return Limit(f"{name} {side}{equals} {number}", traits_named(name, fitted), side == "<", bound, not equals)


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
