"""The bookkeeping in exports from Breedbase and Field Book."""

import re
from dataclasses import replace

from qtlcli.io.tables.cells import Cells
from qtlcli.io.tables.numbers import is_missing
from qtlcli.io.tables.table import Table, plain_name

_BREEDBASE = re.compile(
    r"(study|program|germplasm|observation|location|fieldtrial|plantedseedlot|availablegermplasm|managementfactor).*"
    r"|plot(width|length)|fieldsize|(planting|harvest)date|(block|plot|row|col|plant|subplot)number|replicate"
    r"|entrytype|notes"
)
_ONTOLOGY_TERM = re.compile(r"[|.][A-Z][A-Za-z_\d]*[:.]\d+$")  # fresh root weight|CO_334:0000012
_FIELD_BOOK = {"trayrow", "rangenumber", "isacontrol", "geocoordinates", "devicename", "timestamp", "gps"}
_KEY = re.compile(r".*([\W_](id|Id|ID)|[a-z](Id|ID))")  # seed_id and studyDbId, but not lipid
_COORDINATES = re.compile(r"-?\d{1,3}[.,]\d+ ?[;, ] ?-?\d{1,3}[.,]\d+([;, ].*)?")


def bookkeeping_columns(table: Table) -> list[str]:
    """The columns that describe the trial or key a database, though they may hold numbers."""
    is_breedbase = table.find("germplasmName", "germplasmDbId") and table.find(
        "studyYear", "studyName", "studyDbId", "observationUnitName", "observationUnitDbId"
    )
    return [
        name
        for name in table.columns
        if _KEY.fullmatch(name)
        or plain_name(name) in _FIELD_BOOK
        or (is_breedbase and _BREEDBASE.fullmatch(plain_name(name)) and not _ONTOLOGY_TERM.search(name))
    ]


def with_gps_named(cells: Cells) -> Cells:
    """Field Book's `location` is where the tablet was at each reading. As `gps` it cannot pass for an environment."""
    names = [plain_name(name) for name in cells.header]
    header = list(cells.header)
    for index in (index for index, name in enumerate(names) if name == "location" and "gps" not in names):
        fixes = [cell for cell in cells.columns[index] if not is_missing(cell)]
        is_field_book = names[max(index - 2, 0) : index] == ["timestamp", "person"]
        # A few pairs of coordinates, each shared by many plots, do name sites.
        is_per_row = 2 * len(set(fixes)) > len(fixes) / _count_traits(cells, names)
        if (is_field_book or is_per_row) and all(map(_COORDINATES.fullmatch, set(fixes))):
            header[index] = "gps"
    return replace(cells, header=header)


def _count_traits(cells: Cells, names: list[str]) -> int:
    return len(set(cells.columns[names.index("trait")])) if "trait" in names and "value" in names else 1
