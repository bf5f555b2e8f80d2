"""Which of `choose`'s candidates are female, and which male."""

import numpy as np

from qtlcli.analyses.plots import phenotype_tables
from qtlcli.breeding.goal import FEMALE, MALE
from qtlcli.config import Settings
from qtlcli.data.genotypes import Genotypes, heterozygosity, noun_for
from qtlcli.data.notes import NOTES
from qtlcli.errors import counted
from qtlcli.io.plots import stack
from qtlcli.io.tables.headers import PEOPLE

_CODES = dict.fromkeys(("m", "male", "1"), MALE) | dict.fromkeys(("f", "female", "2"), FEMALE)


def sexes_of(settings: Settings, new: Genotypes) -> np.ndarray:
    """For each line FEMALE, MALE, or 0 for either: from the genotype file, or else the phenotypes."""
    sexes = _coded([] if new.sex is None else list(zip(new.ids, new.sex)), new.ids)
    if not sexes.all():
        sexes = np.where(sexes == 0, _coded(_in_phenotypes(settings, new.ids), new.ids), sexes)
    is_inbred = noun_for(heterozygosity(new.calls)) == "line"
    if not {FEMALE, MALE} <= set(sexes) and is_inbred:  # strains that were measured in one sex
        sexes[:] = 0
    if sexes.any():
        females, males, others = (int((sexes == code).sum()) for code in (FEMALE, MALE, 0))
        NOTES.info(
            "Each cross is of a female and a male, from %s and %s%s.",
            *(counted(females, "female"), counted(males, "male"), f", and {others:,} taken as either" * bool(others)),
        )
    elif not is_inbred:
        NOTES.info("No sexes are given, so any two may be crossed. A column `sex` in the --phenotypes would give them.")
    return sexes


def _coded(pairs: list[tuple[str, str]], ids: list[str]) -> np.ndarray:
    """From pairs of id and label. An id that has both sexes is a strain."""
    labels = {label for _, label in pairs}
    codes = _CODES | ({} if "2" in labels or "1" not in labels else {"0": FEMALE})  # R/qtl's 0 is PLINK's unknown
    seen: dict[str, set[int]] = {}
    for name, label in pairs:
        seen.setdefault(name, set()).add(codes.get(label, 0))
    return np.array([sum(seen.get(name, ())) for name in ids])


def _in_phenotypes(settings: Settings, ids: list[str]) -> list[tuple[str, str]]:
    tables = [own for own in phenotype_tables(settings) if own.find(*PEOPLE["sex"])] if settings.data.phenotypes else []
    if not tables:
        return []
    table = stack(tables, settings.data, ids, settings.data.id)
    labels = next(own for own in table.columns.values() if own.hint == "sex").factor().labels()
    return [(table.line.levels[line], label) for line, label in zip(table.line.codes, labels)]
