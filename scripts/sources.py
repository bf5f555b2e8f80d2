"""Public files, checked against their hashes."""

import sys
import warnings
from pathlib import Path
from typing import Any

import pooch
import rdata


def obtain(url: str, sha256: str, out: Path, local: Path | None) -> Path:
    """The file, downloaded to `out`/upstream unless a `local` folder holds it."""
    name = url.rpartition("/")[2]
    if local is None:
        return Path(pooch.retrieve(url, sha256, fname=name, path=out / "upstream"))
    if not (local / name).is_file() or pooch.file_hash(str(local / name)) != sha256:
        sys.exit(f"{local / name} is missing, or is not the file of {url}.")
    return local / name


def read_r(path: Path) -> dict[str, Any]:
    """The objects in an R data file."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # rdata knows no R/qtl classes, and reads them as plain lists
        return rdata.read_rda(path)
