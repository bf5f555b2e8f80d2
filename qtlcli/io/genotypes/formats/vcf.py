"""VCF and BCF, through htslib. Calls come from GT, or from DS where a site has no GT."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.genotypes.formats.grid import Vocabulary
from qtlcli.io.genotypes.formats.raw import RawCalls, Request, check_size, number_codes
from qtlcli.io.tables.text import clean, read_lines

_DIPLOID = ["0/0", "0/1", "1/1", "./."]  # in the order of cyvcf2's gt_types


def read(path: Path, request: Request) -> RawCalls:
    from cyvcf2 import VCF
    from cyvcf2.cyvcf2 import set_htslib_log_level

    set_htslib_log_level(0)
    if path.suffix != ".bcf":
        _check_samples(path)
    vocabulary, store = Vocabulary(), bytearray()
    vocabulary.encode(_DIPLOID)
    sites: list[tuple[str, str, int, list[str]]] = []
    filtered, imputed = 0, False
    try:
        source = VCF(str(path.absolute()), gts012=True, strict_gt=True)
        ids = [clean(sample) for sample in source.samples]
        for site in source:
            check_size(path, len(ids), len(sites) + 1)
            imputed = imputed if sites else "GT" not in site.FORMAT
            store += (_dosages(site) if imputed else _calls(site, vocabulary)).data
            name = f"{site.CHROM}_{site.POS}"
            if sites and sites[-1][1:3] == (site.CHROM, site.POS):  # a site that was split by allele
                name = "_".join([name, site.REF, *site.ALT])
            sites.append((site.ID or name, site.CHROM, site.POS, [allele.upper() for allele in (site.REF, *site.ALT)]))
            filtered += site.FILTER is not None
    except (InputError, MemoryError):
        raise
    except Exception:  # cyvcf2 raises nothing more specific
        place = f"the record after {sites[-1][0]}" if sites else "its header or first record"
        raise InputError(f"Cannot read {path}: {place} is damaged, cut short, or has no GT. Export it again.") from None
    if not sites:
        raise InputError(f"{path} has a header but no calls.")
    if filtered:
        NOTES.info("%s failed a FILTER of the VCF, and kept.", counted(filtered, "site"))
    markers, chromosome, position, alleles = zip(*sites)
    most = 2 if imputed else max(2, *map(len, alleles))
    names = np.array([(site + [""] * most)[:most] for site in alleles], dtype=object)
    genetic_map = GeneticMap(list(markers), np.array(chromosome), np.array(position, dtype=float), "bp")
    codes = np.frombuffer(store, np.uint16 if imputed else np.uint8).reshape(len(sites), len(ids))
    tokens, coding = (["."], "0/1/2") if imputed else (vocabulary.tokens, "alleles")
    return RawCalls("VCF", ids, list(markers), codes, tokens, coding, names, genetic_map)


def _calls(site: Any, vocabulary: Vocabulary) -> np.ndarray:
    if "GT" not in site.FORMAT:
        raise ValueError
    alleles = site.genotype.array()[:, :-1]  # -1 is a missing allele, and -2 pads a call of lower ploidy
    if len(site.ALT) <= 1 and alleles.shape[1] == 2 and alleles.min() >= -1 and alleles.max() <= len(site.ALT):
        return np.asarray(site.gt_types, dtype=np.uint8)
    if alleles.max() > len(site.ALT):
        raise ValueError
    kinds, which = np.unique(np.sort(alleles, axis=1), axis=0, return_inverse=True)
    tokens = ["./." if -1 in kind else "/".join(str(a) for a in kind if a >= 0) for kind in kinds.tolist()]
    return vocabulary.encode(tokens).astype(np.uint8)[which.ravel()]


def _dosages(site: Any) -> np.ndarray:
    dosage = site.format("DS")[:, 0].astype(float)
    return np.where(dosage >= 0, number_codes(np.nan_to_num(dosage).clip(0, 13)), 0).astype(np.uint16)


def _check_samples(path: Path) -> None:
    """htslib refuses these files too, but without saying why."""
    header = next((line for _, line in read_lines(path) if line and not line.startswith("##")), "")
    samples = header.split("\t")[9:]
    if not header.startswith("#CHROM") or not samples:
        raise InputError(f"{path} has no tab-separated #CHROM line that names samples. Is it a whole VCF?")
    if repeated := [name for name, count in Counter(samples).items() if count > 1]:
        raise InputError(f"{path}: duplicate ids {listing(repeated)}. Rename or remove the copies.")
