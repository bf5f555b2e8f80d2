"""An R/qtl2 control file, on its own or in a zip, and the files that it names."""

import json
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import msgspec
import yaml

from qtlcli.errors import InputError, listing
from qtlcli.io.genotypes.source import headed, scratch
from qtlcli.io.tables.text import Delimited, TextLine, is_blank, read_lines, reading

_CONTROLS = (".yaml", ".yml", ".json")
SUFFIXES = (*_CONTROLS, ".zip")
_MOST_UNPACKED = 50_000_000_000  # bytes
_SIZE = re.compile(r"\W+nrow\s+(\d{1,12})\s*")
Names = str | list[str]


class Control(msgspec.Struct, rename={"na_strings": "na.strings", "comment": "comment.char"}):
    """Numbers are kept as text. The defaults are those of qtl2's read_cross2."""

    crosstype: str
    geno: Names
    gmap: Names = []
    pmap: Names = []
    pheno: Names = []
    covar: Names = []
    phenocovar: Names = []
    founder_geno: Names = []
    genotypes: dict[str, str] = msgspec.field(default_factory=lambda: dict(zip("AHBDC", "12345")))
    alleles: Names = msgspec.field(default_factory=lambda: ["A", "B"])
    sex: dict[str, str] = {}
    cross_info: str | dict[str, Names] = {}
    x_chr: Names = []
    sep: str = ","
    na_strings: Names = "NA"
    comment: str = "#"
    geno_transposed: bool | str = False
    pheno_transposed: bool | str = False
    covar_transposed: bool | str = False

    def is_transposed(self, section: str) -> bool:
        return str(getattr(self, f"{section}_transposed", "")).casefold() in ("true", "yes", "y", "on")

    def direction(self) -> dict[str, str]:
        """`cross_info` in the form of `sex`; nothing if it has several columns."""
        if isinstance(self.cross_info, str):
            return {"file": self.cross_info}
        values = {key: as_list(value) for key, value in self.cross_info.items()}
        return {key: one for key, (one,) in values.items()} if all(len(v) == 1 for v in values.values()) else {}


@dataclass(frozen=True)
class Cross:
    path: Path  # of the control file
    control: Control
    root: Path | None = None  # of the unpacked zip

    def open(self, name: str) -> Delimited:
        """One of its tables, below any comments. Where those state its number of rows, that is checked."""
        path, control = self.path.parent / name, self.control
        if self.root and not path.resolve().is_relative_to(self.root.resolve()):
            raise InputError(f"{self.path} names {name!r}, which is outside the zip. Put it inside.")
        lines, stated = read_lines(path), None
        for first in lines:
            if not (control.comment and first[1].startswith(control.comment)):
                return headed(path, control.sep, _counted(path, chain([first], lines), stated))
            if size := _SIZE.fullmatch(first[1]):
                stated = int(size[1])
        raise InputError(f"{path} is empty.")


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else names


@contextmanager
def opened(path: Path) -> Iterator[Cross]:
    if path.suffix.casefold() != ".zip":
        yield Cross(path, _control(path))
        return
    with scratch(path) as root:
        control = root / _unpack(path, root)
        yield Cross(control, _control(control), root)


def named_files(path: Path) -> list[Path]:
    """The files that a control file names; none if it is anything else, or cannot be read."""
    with suppress(InputError, OSError):
        if path.suffix.casefold() in _CONTROLS and path.is_file():
            c = _control(path)
            sections = (c.geno, c.gmap, c.pmap, c.pheno, c.covar, c.phenocovar, c.founder_geno)
            names = [*chain(*map(as_list, sections)), c.sex.get("file"), c.direction().get("file")]
            return [path.parent / name for name in dict.fromkeys(names) if name]
    return []


def _control(path: Path) -> Control:
    text = "\n".join(line for _, line in read_lines(path))
    try:
        if path.suffix.casefold() == ".json":
            content = json.loads(text, parse_int=str, parse_float=str)
        else:
            content = yaml.load(text, yaml.BaseLoader)
        if isinstance(content, dict):
            content = {key: value for key, value in content.items() if value not in (None, "~", "null", [], {})}
        control = msgspec.convert(content, Control)
    except (ValueError, yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        problem = " ".join(str(error).replace("`", "").split())
        raise InputError(f"{path} is not an R/qtl2 control file: {problem}. See qtl2's write_control_file.") from None
    if len(control.sep) != 1 or not control.sep.isascii() or control.sep in '\r\n"':
        raise InputError(f"{path}: sep cannot be {control.sep!r}. Give the one character that parts the columns.")
    if "\\x00" in repr(control):
        raise InputError(f"{path} holds a null character. Remove it.")
    return control


def _unpack(path: Path, root: Path) -> str:
    """The control file's name."""
    try:
        with reading(path), zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if "__MACOSX" not in name]
            by_kind = ([name for name in names if name.casefold().endswith(end)] for end in _CONTROLS)
            controls = next(filter(None, by_kind), [])
            if not controls:
                raise InputError(f"{path} is a zip with no R/qtl2 control file. Unpack it; gzip is read as it is.")
            if len(controls) > 1:
                raise InputError(f"{path} has several control files: {listing(controls)}. Unpack it, and name one.")
            if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED:
                raise InputError(f"{path} holds more than the limit of {_MOST_UNPACKED:,} bytes. Unpack it.")
            archive.extractall(root, names)
            return str(Path(archive.extract(controls[0], root)).relative_to(root))
    except (zipfile.BadZipFile, RuntimeError, ValueError, lzma.LZMAError) as error:
        raise InputError(f"Cannot read {path} as a zip: {error}. Copy it again, or unpack it.") from None


def _counted(path: Path, lines: Iterator[TextLine], stated: int | None) -> Iterator[TextLine]:
    rows = -1
    for line in lines:
        rows += not is_blank(line[1])
        yield line
    if stated is not None and rows != stated:
        raise InputError(f"{path} has {rows:,} rows, and says that it has {stated:,}. Copy it again, or correct nrow.")
