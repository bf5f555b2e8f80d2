"""Make a VCF safe for cyvcf2, which hands over a record that htslib failed to parse if its contig is new."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qtlcli.errors import InputError, listing
from qtlcli.io.genotypes.formats.grid import ragged
from qtlcli.io.genotypes.source import scratch
from qtlcli.io.tables.text import read_lines, reading


@contextmanager
def checked(path: Path) -> Iterator[tuple[Path, list[str]]]:
    """The file, or a copy without its blank lines; and the contigs to declare before it is read."""
    undeclared, has_blank = ([], False) if path.suffix.casefold() == ".bcf" else _check_text(path)
    if not has_blank:
        yield path, undeclared
        return
    with scratch(path) as copy:
        with reading(path), copy.open("w", encoding="utf-8") as target:
            target.writelines(f"{line}\n" for _, line in read_lines(path) if line.strip())
        yield copy, undeclared


def _check_text(path: Path) -> tuple[list[str], bool]:
    """Refuse what htslib would, but say why. Returns the undeclared contigs, and whether a record is blank."""
    lines, header, declared = read_lines(path), "", set()
    for _, header in lines:
        if found := re.match(r"##contig=<(?:.*,)?ID=([^,>]+)", header):
            declared.add(found[1])
        elif header and not header.startswith("##"):
            break
    samples = header.rstrip("\t").split("\t")[9:]
    if not header.startswith("#CHROM") or not samples:
        raise InputError(f"{path} has no tab-separated #CHROM line that names samples. Is it a whole VCF?")
    if repeated := [name for name, count in Counter(samples).items() if count > 1]:
        raise InputError(f"{path}: duplicate ids {listing(repeated)}. Rename or remove the copies.")
    first_lines, has_blank = dict[str, int](), False
    for number, line in lines:
        if not line.strip():
            has_blank = True
        elif (cells := line.rstrip("\t").count("\t") + 1) != 9 + len(samples):
            raise ragged(path, number, cells, 9 + len(samples))
        else:
            first_lines.setdefault(line[: line.index("\t")], number)
    undeclared = [contig for contig in first_lines if contig not in declared]
    for contig in undeclared:
        if not re.fullmatch(r"[^\s,<>\"]+", contig):
            raise InputError(f"{path}, line {first_lines[contig]}: {contig!r} cannot name a chromosome. Correct it.")
    return undeclared, has_blank
