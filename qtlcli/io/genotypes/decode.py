"""From a file's codes to calls. With `Expected`, to calls of the alleles that a model counts."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.genotypes import FULL, MISSING, UNNAMED, Genotypes
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted
from qtlcli.io.genotypes.codings import Lettered, Numeric, coding_name, coding_of
from qtlcli.io.genotypes.formats.raw import FIRST_NUMBER, Expected, RawCalls, note_several_alleles
from qtlcli.io.genotypes.inference import infer_coding
from qtlcli.io.genotypes.tally import Tally, slabs
from qtlcli.kernels.cells import recode

__all__ = ["Expected", "decode"]


def decode(path: Path, raw: RawCalls, options: Data, expected: Expected | None = None) -> Genotypes:
    """Decode `raw.codes`, in place where they are bytes."""
    stated = raw.coding if raw.settled else options.coding and coding_name(options.coding)
    tally = Tally(path, raw, options.missing)
    tally.read_as(stated or (expected.coding if expected else ""))
    if not tally.tokens and not raw.imputed:
        raise InputError(f"{path}: every call is missing.")
    name = stated or infer_coding(tally, expected)
    coding = coding_of(name)
    tally.read_as(name)
    ruled_out = _ruled_out(tally, coding)
    if isinstance(coding, Numeric):
        calls, ploidy = _dosages(tally, name, coding), coding.ploidy
        alleles = raw.allele_names
        if alleles is None:
            alleles = np.tile(np.array([UNNAMED + code for code in coding.homozygotes]), (len(raw.markers), 1))
    else:
        calls, alleles, ploidy = _spelt_calls(tally, name, coding, expected)
    if raw.imputed:
        rows, dosages = raw.imputed[0], decode(path, raw.imputed[1], options)
        calls[rows], alleles[rows] = dosages.calls, dosages.alleles
    if ploidy > 2 and not any((slab % (FULL // 2))[slab != MISSING].any() for slab in slabs(calls)):
        ploidy = 2  # only AAAA, AABB and BBBB: a diploid's calls, written out longer
    alleles = np.asarray(alleles, dtype=object)
    return Genotypes(raw.ids, raw.markers, calls, alleles, name, ploidy, raw.map, raw.cross, ruled_out)


def _ruled_out(tally: Tally, coding: Numeric | Lettered) -> np.ndarray | None:
    """Markers x lines: the homozygote that each partial call excludes. None if there is no such call."""
    if tally.wide or isinstance(coding, Numeric):
        return None
    meaning = np.full(len(tally.totals), MISSING, np.uint8)
    for code, token in tally.tokens.items():
        if (letter := coding.ruled_out(token)) is not None:
            meaning[code] = letter * FULL
    return meaning[tally.raw.codes] if (meaning != MISSING).any() else None


def _dosages(tally: Tally, name: str, coding: Numeric) -> np.ndarray:
    meaning = np.full(len(tally.totals), MISSING, np.uint8)
    for code in sorted(tally.tokens, key=lambda code: code in tally.values):
        share = coding.share(tally.values.get(code, np.nan))
        slack = 0.125 if code >= FIRST_NUMBER else 0  # imputation overshoots a little
        if not -slack <= share <= 1 + slack:
            tally.refuse(code, name)
        meaning[code] = round(round(min(max(share, 0), 1) * FULL, 4))
    if tally.wide:
        return np.concatenate([meaning[slab] for slab in slabs(tally.raw.codes)]).reshape(tally.raw.codes.shape)
    recode(tally.raw.codes, np.tile(meaning, (len(tally.raw.markers), 1)))
    return tally.raw.codes


def _spelt_calls(
    tally: Tally, name: str, coding: Lettered, expected: Expected | None
) -> tuple[np.ndarray, np.ndarray, int]:
    """Calls, each marker's two alleles, and the ploidy. A call with any other allele becomes missing."""
    if tally.wide:
        tally.refuse(int(tally.raw.codes.max()), name)
    spelt = {}
    for code, token in tally.tokens.items():
        alleles = coding.alleles(token)
        if alleles is None or (len(alleles) == 1 and not coding.letters and tally.raw.allele_names is None):
            tally.refuse(code, name)
        spelt[code] = alleles
    if not tally.raw.settled:
        _refuse_stray_ploidy(tally, name, spelt)
    if not coding.letters and tally.raw.allele_names is None and _zero_is_missing(spelt):
        spelt = {code: () if "0" in alleles else alleles for code, alleles in spelt.items()}
    if partial := sum(tally.totals[code] for code, alleles in spelt.items() if not alleles):
        use = " The search for loci in a cross uses what they rule out." * coding.parental
        NOTES.info("Read as missing: %s, such as 'not AA' or half a genotype.%s", counted(partial, "partial call"), use)
    names = tally.raw.allele_names
    slots = list(coding.letters) or sorted({allele for alleles in spelt.values() for allele in alleles})
    if names is None:
        slots += [""] * (2 - len(slots))
        names = np.tile(np.array(slots, dtype=object), (len(tally.counts), 1))
    else:
        slots = [str(number) for number in range(names.shape[1])]
    shares = np.zeros((len(tally.totals), len(slots)))
    for code, alleles in spelt.items():
        shares[code] = [alleles.count(slot) / max(1, len(alleles)) for slot in slots]
    seen = tally.counts @ shares
    preference = seen
    if expected:
        # Where a marker shows mostly other alleles it keeps them, so that the mismatch is seen and counted.
        wanted = _wanted(tally.raw.markers, names, expected)
        preference = seen + 1e12 * wanted * (2 * (seen * wanted).sum(axis=1) > seen.sum(axis=1))[:, None]
    pair = np.sort(np.argsort(-preference, axis=1, kind="stable")[:, :2], axis=1)
    first, second = shares.T[pair[:, 0]], shares.T[pair[:, 1]]
    meaning = np.where(first + second > 0.999, np.rint(second * FULL), MISSING).astype(np.uint8)
    if (several := int(((seen > 0).sum(axis=1) > 2).sum())) and not expected:
        note_several_alleles(several)
    alleles_of = np.take_along_axis(names, pair, axis=1)
    if tally.raw.allele_names is None and not coding.parental:
        alleles_of[np.take_along_axis(seen, pair, axis=1) == 0] = ""
    recode(tally.raw.codes, meaning)
    return tally.raw.codes, alleles_of, max([2, *map(len, spelt.values())])


def _refuse_stray_ploidy(tally: Tally, name: str, spelt: Mapping[int, tuple[str, ...]]) -> None:
    """A rare AAB among diploid calls is a slip, and must not make the file triploid."""
    lengths = tally.of({code: len(alleles) > 2 for code, alleles in spelt.items()})
    if 0 < lengths[True] <= 3 and lengths[False] > 20:
        tally.refuse(next(code for code, alleles in spelt.items() if len(alleles) > 2), name)


def _wanted(markers: list[str], names: np.ndarray, expected: Expected) -> np.ndarray:
    """Which alleles the model knows, at markers with more than two to choose from."""
    theirs = np.array([expected.alleles.get(marker, (None, None)) for marker in markers], dtype=object)
    wanted = (names == theirs[:, :1]) | (names == theirs[:, 1:])
    return wanted & (names != "")


def _zero_is_missing(spelt: Mapping[int, tuple[str, ...]]) -> bool:
    """LINKAGE numbers alleles from 1 and writes 0/0 for missing; VCF numbers them from 0."""
    kinds = [set(alleles) for alleles in spelt.values()]
    return any(kind - {"0", "1"} for kind in kinds) and not any("0" in kind and len(kind) > 1 for kind in kinds)
