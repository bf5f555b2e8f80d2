"""What a column's name suggests of its role in a trial. The data have the last word."""

import re

from qtlcli.data.plots import Hint
from qtlcli.io.tables import headers
from qtlcli.io.tables.headers import plain_name

_NAMES: dict[Hint, str] = {
    "environment": "env|envt|environ|environment|enviro|locyear|siteyear|yearloc|study|studyname",
    "time": "year|yr|season|studyyear|harvestyear|cropyear",
    "place": "loc|location|site|trial|fieldtrial|expt?|experiment|nursery|station|farm|county|field|treatment|trt",
    "row": "row|range|fieldrow|lat|latitude",
    "column": "col|column|pass|bed|fieldcol(umn)?|pos|position|long?|longitude",
    "design": "rep|repl?ic(ate|ation)|(in?c?(omplete)?|sub)?bl(oc)?k|set|batch|tray|cage|pen|bench|tank|chamber",
    "family": "|".join([*headers.FAMILY, "cross", "pop", "population", "litter"]),
    "sex": "|".join(headers.PEOPLE["sex"]),
    "direction": "pgm",
    "genetic": "|".join(
        [
            *(*headers.PEOPLE["father"], *headers.PEOPLE["mother"], *headers.FLAGS, "(fe)?male|parent[12]?|tester"),
            "sub(pop(ulation)?|species|group)|(heterotic|genetic|maturity)?group|cluster|generation|origin|breed|race",
            "species|strain|type|class|(geno)?panel|germplasm.*|yor|yearofrelease|release(d|year)?",
        ]
    ),
    "plot": "plot|pot|observationunit(db)?",
    "bookkeeping": "|".join(
        [
            *headers.REMARKS,
            *headers.ID,
            "index|fold|rank|person|observation.*|.*(date|dbid)",
            "plant|tree|subsample|quadrat|reading",
        ]
    ),
}
_PATTERNS = {hint: re.compile(f"({names})(no|nr|num|number|id|code|name)?") for hint, names in _NAMES.items()}


def hint_of(column: str) -> Hint:
    name = plain_name(column)
    return next((hint for hint, pattern in _PATTERNS.items() if pattern.fullmatch(name)), "")
