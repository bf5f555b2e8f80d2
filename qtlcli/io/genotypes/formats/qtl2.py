"""R/qtl2: a control file names the tables of calls, map, phenotypes and covariates, and says what their codes mean."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.genotypes.codings import coding_name
from qtlcli.io.genotypes.columns import id_header
from qtlcli.io.genotypes.formats import unread
from qtlcli.io.genotypes.formats.grid import ragged, read_grid
from qtlcli.io.genotypes.formats.qtl2_control import Cross, as_list, opened
from qtlcli.io.genotypes.formats.raw import RawCalls, Request, check_size
from qtlcli.io.genotypes.genetic_map import embedded_map
from qtlcli.io.tables.numbers import is_missing
from qtlcli.io.tables.table import Row, Table, make_table, plain_name, rows_of

_AA, _AB, _BB, _NOT_BB, _NOT_AA, _MISSING = range(6)
_OUTBRED = {"1": _AA, "2": _AB, "3": _BB, "4": _NOT_BB, "5": _NOT_AA}  # a male's X is written as a homozygote
_INBRED = {"1": _AA, "2": _BB}
_CROSSES = {
    **{"f2": ("f2", _OUTBRED), "bc": ("bc", _OUTBRED), "ail": (None, _OUTBRED)},
    **{"riself": ("ril", _INBRED), "risib": ("ril", _INBRED), "dh": ("dh", _INBRED), "haploid": ("dh", _INBRED)},
}
Column = dict[str, str]  # cells by id


def read(path: Path, request: Request) -> RawCalls:
    with opened(path) as cross:
        kind, _ = _design(cross)
        alleles = as_list(cross.control.alleles)
        if len(alleles) != 2 or len({name.upper() for name in alleles if name.isalnum()}) != 2:
            alleles = ["A", "B"]  # they are only labels
        one, other = alleles
        spelt = [one * 2, one + other, other * 2] if len(one + other) == 2 and (one + other).isalpha() else None
        tokens = spelt or [one, f"{one}x{other}", other]
        partial = [f"not {tokens[2]}", f"not {tokens[0]}"]
        parts = [_calls(cross, name, request.options) for name in as_list(cross.control.geno)]
        ids, markers = list(dict.fromkeys(name for part in parts for name in part.ids)), list[str]()
        check_size(path, len(ids), sum(len(part.markers) for part in parts))
        column = {name: at for at, name in enumerate(ids)}
        codes = np.full((sum(len(part.markers) for part in parts), len(ids)), _MISSING, np.uint8)
        for part in parts:
            codes[len(markers) : len(markers) + len(part.markers), [column[name] for name in part.ids]] = part.codes
            markers += part.markers
        # 'not AA' explains itself where alleles are single letters. Otherwise the coding must list it.
        named = [*tokens, *partial] if not spelt and np.isin(codes, (_NOT_BB, _NOT_AA)).any() else tokens
        roles = _roles(cross, _columns(cross, "covar", as_list(cross.control.covar))[2])
        return RawCalls(
            f"an R/qtl2 cross of type {cross.control.crosstype}",
            *(ids, markers, codes, [*tokens, *partial, "-"], coding_name("/".join(named))),
            map=_map(cross, request),
            settled=True,
            cross=kind,
            sex=roles.get("sex"),
            direction=roles.get("pgm"),
        )


def phenotypes(path: Path, options: Data) -> Table | None:
    """With the covariates, which are not traits. `sex` is female or male, and the cross's direction `pgm` 0 or 1."""
    with opened(path) as cross:
        control = cross.control
        _design(cross)
        if not control.pheno:
            return None
        title, lines, traits = _columns(cross, "pheno", as_list(control.pheno))
        _, _, covariates = _columns(cross, "covar", as_list(control.covar))
        roles = _roles(cross, covariates)
        shown = path / as_list(control.pheno)[0] if cross.root else path.parent / as_list(control.pheno)[0]
    traits = {name: cells for name, cells in traits.items() if plain_name(name) not in {*roles, "id"}}
    others = {
        name: c for name, c in covariates.items() if name not in traits and plain_name(name) not in {*roles, "id"}
    }
    columns = traits | roles | others
    rows = [(number, [name, *(cells.get(name, "") for cells in columns.values())]) for name, number in lines.items()]
    table = make_table(shown, [id_header(title, options), *columns], rows, options)
    return replace(table, not_traits=(*roles, *others))


def _roles(cross: Cross, covariates: dict[str, Column]) -> dict[str, Column]:
    """The columns `sex` and `pgm`, as far as the control file gives them."""
    roles = {"sex": _recoded(cross, "sex", cross.control.sex, covariates)}
    if cross.control.crosstype in ("f2", "risib"):
        roles["pgm"] = _recoded(cross, "cross_info", cross.control.direction(), covariates)
    return {name: cells for name, cells in roles.items() if cells}


def _design(cross: Cross) -> tuple[str | None, dict[str, int]]:
    kind = cross.control.crosstype
    if kind not in _CROSSES:
        if cross.control.founder_geno:
            raise InputError(f"{cross.path} is a multi-parent cross of type {kind!r}, {unread.MULTI_PARENT}")
        raise InputError(
            f"{cross.path}: crosstype {kind!r} is not one of two parents: {listing(_CROSSES, 9)}. "
            f"Correct it, unless this is a multi-parent cross, {unread.MULTI_PARENT}"
        )
    return _CROSSES[kind]


def _calls(cross: Cross, name: str, options: Data) -> RawCalls:
    """One file of calls, with codes from _AA to _MISSING."""
    source, control, (_, meanings) = cross.open(name), cross.control, _design(cross)
    transposed = control.is_transposed("geno")
    grid = read_grid(source, 1, markers_across=not transposed)
    raw = (grid.lines_in_columns if transposed else grid.lines_in_rows)("", grid.column(0))
    _refuse_repeats(source.path, raw.ids)
    if raw.codes.dtype != np.uint8:
        raise InputError(
            f"{source.path} holds fractions, which R/qtl2 has no codes for. Name it as --genotypes itself."
        )
    missing = ["", *as_list(control.na_strings), *options.missing]
    meaning, unlisted = np.full(len(raw.tokens), _MISSING, np.uint8), {}
    for code, token in enumerate(raw.tokens):
        if token in missing:
            continue
        if (number := control.genotypes.get(token)) is None:
            if not is_missing(token):
                unlisted[token] = int(np.count_nonzero(raw.codes == code))
        elif (whole := number.removesuffix(".0")) in meanings:
            meaning[code] = meanings[whole]
        else:
            raise InputError(
                f"{cross.path}: {token!r} is genotype {number}, but a cross of type {control.crosstype} has only "
                f"{listing(meanings)}. Correct `genotypes` or `crosstype`."
            )
    if count := sum(unlisted.values()):
        problem = f"{counted(count, 'call')} that `genotypes` does not list ({listing(map(repr, unlisted))})"
        if count > 0.1 * raw.codes.size:
            raise InputError(f"{source.path} has {problem}. In {cross.path}, add them there or to `na.strings`.")
        NOTES.warning("Read as missing, as R/qtl2 does: %s.", problem)
    return replace(raw, codes=meaning[raw.codes])


def _map(cross: Cross, request: Request) -> GeneticMap | None:
    """The genetic map, or else the physical one, which is in Mb."""
    control = cross.control
    physical = not control.gmap or (request.options.map_unit in ("bp", "Mb") and bool(control.pmap))
    names = as_list(control.pmap if physical else control.gmap)
    if not names or not request.wants_map:
        return None
    x = as_list(control.x_chr)
    rows = []
    for name in names:
        header, body = _rows(cross, name)
        if len(header) < 3:
            raise InputError(f"{cross.path.parent / name} needs the columns marker, chromosome and position.")
        rows += [(number, [marker, "X" if [at] == x else at, position]) for number, (marker, at, position, *_) in body]
    in_bp = physical and any(cells[2].isdigit() and len(cells[2]) > 4 for _, cells in rows)
    header = ["marker", "chromosome", "bp" if in_bp else "Mb" if physical else "cM"]
    return embedded_map(cross.path.parent / names[0], header, rows, 0, request)


def _rows(cross: Cross, name: str) -> tuple[list[str], list[Row]]:
    """A table's header and rows, with '' for missing."""
    source, missing = cross.open(name), as_list(cross.control.na_strings)
    rows, width = [(number, cells) for number, cells in rows_of(source) if any(cells)], len(source.header)
    for number, cells in rows:
        if len(cells) < width or any(cells[width:]):
            raise ragged(source.path, number, len(cells), width)
    return source.header, [(at, [c[0], *("" if cell in missing else cell for cell in c[1:width])]) for at, c in rows]


def _columns(cross: Cross, section: str, names: list[str]) -> tuple[str, dict[str, int], dict[str, Column]]:
    """The ids' header, each id's line in its file, and the columns of all the files."""
    title, lines, columns = "id", dict[str, int](), dict[str, Column]()
    for name in names:
        header, rows = _rows(cross, name)
        if cross.control.is_transposed(section):
            header, *turned = map(list, zip(header, *(cells for _, cells in rows)))
            rows = [(1, cells) for cells in turned]
        _refuse_repeats(cross.path.parent / name, [cells[0] for _, cells in rows])
        title, lines = header[0], lines | {cells[0]: number for number, cells in rows}
        for at, label in enumerate(header[1:], 1):
            if label in columns:
                raise InputError(f"{cross.path}: more than one column of {section} is called {label!r}. Rename one.")
            if label:
                columns[label] = {cells[0]: cells[at] for _, cells in rows}
    return title, lines, columns


def _recoded(cross: Cross, key: str, entry: dict[str, str], covariates: dict[str, Column]) -> Column:
    """The sex or the direction, which is a covariate or a file of its own. The entry's other keys are its codes."""
    if "covar" in entry:
        cells = covariates.get(entry["covar"])
    elif "file" in entry:
        cells = next(iter(_columns(cross, key, [entry["file"]])[2].values()), None)
    else:
        return {}
    if cells is None:
        where = f"the covariate {entry['covar']!r}" if "covar" in entry else f"a second column of {entry['file']}"
        raise InputError(f"{cross.path}: `{key}` needs {where}, and there is none. Correct it.")
    names = {"0": "female", "f": "female", "1": "male", "m": "male"} if key == "sex" else {"0": "0", "1": "1"}
    codes = {code: value for code, value in entry.items() if code not in ("covar", "file")} or {"0": "0", "1": "1"}
    meaning = {"": ""} | {
        code: names[initial] for code, value in codes.items() if (initial := value[:1].lower()) in names
    }
    if unknown := sorted(set(cells.values()) - set(meaning)):
        allowed = "female or male" if key == "sex" else "0 or 1"
        raise InputError(
            f"{cross.path}: `{key}` does not say whether {unknown[0]!r} is {allowed}. Add that code to it."
        )
    return {name: meaning[cell] for name, cell in cells.items()}


def _refuse_repeats(path: Path, ids: list[str]) -> None:
    if repeated := [repr(name) for name, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{path}: duplicate ids {listing(repeated)}. Rename or remove the copies.")
