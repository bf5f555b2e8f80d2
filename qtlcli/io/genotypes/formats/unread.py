"""Formats that are recognised but not read, each with the way to convert it."""

import re
from pathlib import Path

from qtlcli.errors import InputError

_AS_SNPS = "Give the lines' SNP calls as a table or VCF instead, to analyse them as a panel"
FOUR_WAY = (
    "a four-way (outbred) cross, which is not read. Write each parent's two alleles as a marker of its own, on a "
    "map of its own, coded A and B (mother: AC and AD are A; father: AC and BC are A); or give SNP calls instead."
)
MULTI_PARENT = (
    f"whose founder haplotypes are not read. {_AS_SNPS}: its genotype file will do as --genotypes, with --map "
    "and --phenotypes, where that holds A, H and B."
)
_PGEN = "a PLINK 2 file. Convert the set with `plink2 --pfile {stem} --make-bed --out {stem}`, and name the .bed."
_TRAW = (
    "PLINK's transposed .traw. Export the source with `plink2 --make-bed` instead, and name the .bed; "
    "or delete the columns (C)M and COUNTED."
)
_JOINMAP = (
    "a JoinMap locus file. Copy JoinMap's data sheet into a table headed `marker` and the lines' ids, with a row of "
    "a, h and b for each marker; or read it with R/qtl's read.cross('mapqtl') and save it with write.cross('csv')."
)
_BIMBAM = "a BIMBAM mean genotype file, which names no lines. Add a first row: marker, alt, ref and the lines' ids."
_R = "R's own format. In R, save the calls with write.csv, or a cross with write.cross('csv')."
_BY_SUFFIX = {
    **dict.fromkeys((".pgen", ".pvar", ".psam"), _PGEN),
    **dict.fromkeys((".bim", ".fam"), "one part of a PLINK set. Name its .bed."),
    **dict.fromkeys((".rds", ".rda", ".rdata"), _R),
    ".traw": _TRAW,
    ".loc": _JOINMAP,
    ".ped": "a pedigree file. Convert it with `plink --file {stem} --make-bed`, or give it to `linkage` with --ped.",
    ".tped": "PLINK's transposed text. Convert it with `plink --tfile {stem} --make-bed`, and name the .bed.",
    ".bgen": "a BGEN file. Convert it with `plink2 --bgen FILE ref-first --make-bed`, and name the .bed.",
}
_BY_LINE = {
    r"CHR\s+SNP\s+\(C\)M\s+POS\s+COUNTED\s": _TRAW,
    r"\s*(popt|nloc)\s*=": _JOINMAP,
    r"data type (f2|f3|ri) ": "a MapMaker file. In R/qtl, use read.cross('mm'), and save it with write.cross('csv').",
}
_BIMBAM_ROW = re.compile(r"[^\s,]+([\s,]+([ACGTDI]+|[XYB]|NA)){2}([\s,]+([0-2](\.\d*)?(e-\d+)?|NA))+\s*")


def refuse_by_suffix(path: Path, suffix: str) -> None:
    if suffix in _BY_SUFFIX:
        _refuse(path, _BY_SUFFIX[suffix])


def refuse_by_content(path: Path, lines: list[str]) -> None:
    """By a file's first lines."""
    for pattern, what in _BY_LINE.items():
        if any(re.match(pattern, line) for line in lines):
            _refuse(path, what)
    if lines and all(_BIMBAM_ROW.fullmatch(line) for line in lines[:2]):
        _refuse(path, _BIMBAM)
    if any(re.search(r"<(abxcd|efxeg|hkxhk|lmxll|nnxnp)>", line[:200]) for line in lines):
        raise InputError(f"{path} has JoinMap's segregation types of {FOUR_WAY}")


def _refuse(path: Path, what: str) -> None:
    raise InputError(f"{path} is not read as --genotypes: it is {what.format(stem=path.with_suffix(''))}")
