"""VCF and BCF, through htslib. Calls come from GT, or from DS where a site has no GT."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted
from qtlcli.io.genotypes.codings import POLYPLOID
from qtlcli.io.genotypes.formats.grid import Vocabulary
from qtlcli.io.genotypes.formats.raw import (
    RawCalls,
    Request,
    check_size,
    code_numbers,
    note_several_alleles,
    number_codes,
    site_names,
)
from qtlcli.io.genotypes.formats.vcf_text import checked
from qtlcli.io.genotypes.genetic_map import placed
from qtlcli.io.genotypes.source import named_in_utf8
from qtlcli.io.tables.text import clean

_DIPLOID = ["0/0", "0/1", "1/1", "./."]  # in the order of cyvcf2's gt_types
_NO_CALL = 3
_MOST_ALLELES = 4  # a site keeps so many for `decode` to choose two from, which bounds the number of codes


class _Sites:
    """The records of a file, as they are read."""

    def __init__(self, samples: int, request: Request) -> None:
        self.samples, self.request = samples, request
        self.vocabulary = Vocabulary()
        self.vocabulary.encode(_DIPLOID)
        self.places: list[tuple[str, str, int, list[str]]] = []
        self.alleles: list[list[str]] = []  # those that the codes number
        self.calls = bytearray()
        self.dosages: dict[int, np.ndarray] = {}  # by row: the ALT alleles' dosages, samples x alleles
        self.filtered = self.uncalled = 0

    def add(self, site: Any) -> None:
        alleles, fields = [site.REF, *site.ALT], site.FORMAT
        if not fields:
            raise ValueError
        names = [allele.upper() for allele in alleles]
        if "GT" in fields:
            codes, names = self._genotypes(site, names)
        else:
            codes = np.full(self.samples, _NO_CALL, np.uint8)
            if "DS" in fields:
                self.dosages[len(self.places)] = _dosage_codes(site, self.samples)
            else:
                self.uncalled += 1
        self.calls += codes.data
        self.alleles.append(names)
        self.filtered += site.FILTER is not None
        self.places.append((site.ID or "", site.CHROM, site.POS, alleles))

    def _genotypes(self, site: Any, names: list[str]) -> tuple[np.ndarray, list[str]]:
        alleles = site.genotype.array()[:, :-1]  # -1 is a missing allele, and -2 pads a call of lower ploidy
        if alleles.max() >= len(names):
            raise ValueError
        if len(names) <= 2 and alleles.shape[1] == 2 and alleles.min() >= -1:
            return np.asarray(site.gt_types, dtype=np.uint8), names
        if len(names) > _MOST_ALLELES:
            expected = self.request.expected
            known = expected.alleles.get(site.ID or f"{site.CHROM}_{site.POS}", ()) if expected else ()
            copies = np.bincount(alleles[alleles >= 0], minlength=len(names))
            kept = sorted(
                sorted(range(len(names)), key=lambda at: (names[at] not in known, -copies[at]))[:_MOST_ALLELES]
            )
            number = np.array([*(kept.index(at) if at in kept else -1 for at in range(len(names))), -2, -1])
            alleles, names = number[alleles], [names[at] for at in kept]
        kinds, which = np.unique(np.sort(alleles, axis=1), axis=0, return_inverse=True)
        tokens = ["./." if -1 in kind else "/".join(str(a) for a in kind if a >= 0) for kind in kinds.tolist()]
        return self.vocabulary.encode(tokens).astype(np.uint8)[which.ravel()], names


def read(path: Path, request: Request) -> RawCalls:
    with checked(path) as (readable, undeclared):
        ids, sites = _records(readable, undeclared, request)
    if not sites.places:
        raise InputError(f"{path} has a header but no calls.")
    if sites.uncalled == len(sites.places):
        raise InputError(f"{path} has neither GT nor DS. Call its genotypes, as with `bcftools call`.")
    if sites.uncalled:
        NOTES.info("Read as missing: %s with neither GT nor DS.", counted(sites.uncalled, "site"))
    if sites.filtered:
        NOTES.info("%s failed a FILTER of the VCF, and kept.", counted(sites.filtered, "site"))
    markers, (_, chromosome, position, _) = site_names(sites.places), zip(*sites.places)
    genetic_map = placed(markers, chromosome, np.array(position, dtype=float), "bp")
    most = max(2, *map(len, sites.alleles))
    names = np.array([(site + [""] * most)[:most] for site in sites.alleles], dtype=object)
    codes = np.frombuffer(sites.calls, np.uint8).reshape(len(markers), len(ids))
    raw = RawCalls("VCF", ids, markers, codes, sites.vocabulary.tokens, "alleles", names, genetic_map, settled=True)
    if not sites.dosages:
        return raw
    rows, imputed = list(sites.dosages), _imputed(raw, sites)
    return imputed if len(rows) == len(markers) else replace(raw, imputed=(rows, imputed))


def _records(path: Path, undeclared: list[str], request: Request) -> tuple[list[str], _Sites]:
    from cyvcf2 import VCF
    from cyvcf2.cyvcf2 import set_htslib_log_level

    set_htslib_log_level(0)
    sites = _Sites(0, request)
    try:
        with named_in_utf8(path) as name:
            source = VCF(name, gts012=True, strict_gt=True)
        for contig in undeclared:
            source.add_to_header(f"##contig=<ID={contig}>")
        ids = [clean(sample) for sample in source.samples]
        sites.samples = len(ids)
        for site in source:
            check_size(path, len(ids), len(sites.places) + 1)
            sites.add(site)
    except InputError, MemoryError:
        raise
    except Exception:  # cyvcf2 raises nothing more specific
        place = f"the record after {site_names(sites.places[-1:])[0]}" if sites.places else "its header or first record"
        raise InputError(f"Cannot read {path}: {place} is damaged or cut short. Export it again.") from None
    return ids, sites


def _dosage_codes(site: Any, samples: int) -> np.ndarray:
    """Samples x ALT alleles, as fixed-point numbers; 0 is missing."""
    dosage = site.format("DS").astype(float).reshape(samples, -1)[:, : max(1, len(site.ALT))]
    return np.where(dosage > -0.25, number_codes(np.nan_to_num(dosage).clip(0, 13)), 0).astype(np.uint16)


def _imputed(raw: RawCalls, sites: _Sites) -> RawCalls:
    """The sites that have only DS. Their ploidy is the one stated, or the model's, or that of the file's GT."""
    expected, spelt = sites.request.expected, max(token.count("/") + 1 for token in raw.tokens)
    choices = (sites.request.options.coding, expected and expected.coding, f"0-{spelt}")
    coding = next((name for name in choices if name in POLYPLOID), None) or "0/1/2"
    rows, several = list(sites.dosages), 0
    codes, names = np.empty((len(rows), len(raw.ids)), np.uint16), np.empty((len(rows), 2), object)
    for at, row in enumerate(rows):
        dosages, pair = sites.dosages.pop(row), [0, 1]
        codes[at] = dosages[:, 0]
        if dosages.shape[1] > 1:
            codes[at], pair, has_third = _commonest_pair(dosages, int(coding[-1]))
            several += has_third
        names[at] = [[*sites.alleles[row], ""][allele] for allele in pair]
    if several and not expected:
        note_several_alleles(several)
    markers = [raw.markers[row] for row in rows]
    return replace(raw, markers=markers, codes=codes, tokens=["."], coding=coding, allele_names=names)


def _commonest_pair(codes: np.ndarray, ploidy: int) -> tuple[np.ndarray, list[int], bool]:
    """The second allele's dosage, missing where a third is likely; the two alleles; and whether there is a third."""
    alternative = np.where(codes > 0, code_numbers(codes), np.nan)
    dosages = np.column_stack([ploidy - alternative.sum(axis=1), alternative])
    pair = sorted(np.argsort(-np.nansum(dosages, axis=0).round(2), kind="stable")[:2].tolist())
    both = dosages[:, pair].sum(axis=1)
    called = both > ploidy - 0.5
    second = np.where(called, dosages[:, pair[1]] * ploidy / np.maximum(both, 1), 0)
    return np.where(called, number_codes(second.clip(0, 13)), 0), pair, bool((both <= ploidy - 0.5).any())
