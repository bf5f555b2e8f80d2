"""Get the public data of the jobs in docs/tutorial.md, which credits them, and convert it to CSVs in data/NAME.

Usage: get_data.py drops|soynam|iron [FOLDER_WITH_A_LOCAL_COPY]
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sources import obtain, read_r

GITHUB = "https://raw.githubusercontent.com"
STA = f"{GITHUB}/cran/statgenSTA/abbefc342c1d888cda900562577f2701902e7693/data"
GWAS = f"{GITHUB}/cran/statgenGWAS/5d6de86f3f8e9d6420ff48656d5d313f4a1422bf/data"
SOYNAM = f"{GITHUB}/cran/SoyNAM/34b1c01912ba6b95b67b78d98667b50d0602904b/data"
QTL2 = f"{GITHUB}/rqtl/qtl2/b28ad12c268fe107c1e537d0d29abf41fecd316d/inst/extdata"
HASHES = {
    "drops": {
        f"{STA}/dropsRaw.rda": "3449113b13086b4524222014a780c6ed4bb83e93cb32ea368149239465a22bb5",
        f"{GWAS}/dropsMarkers.rda": "12f5d8156591546ed5fdcebb84e9100f6c813efa46bca5ba7a98989d5b8ed58a",
        f"{GWAS}/dropsMap.rda": "8d5c6e6fce5616548bd7ab06d1baef5620d45a0bbf9fbf08ee088d00100971af",
    },
    "soynam": {
        f"{SOYNAM}/soybase.RData": "e8b78f9fb4fe44012f1221c113d6d63233c21ac01b196da6eb3704a8631b062d",
        f"{SOYNAM}/soynam.RData": "0baeb6c35a124b4d31d7dec104060a8f81005faca2af7dfba36913e986e68f0d",
    },
    "iron": {f"{QTL2}/iron.zip": "125d037dca211459946114891b8c2d98f71aa6925ebfb1472e9b46a88c3623b6"},
}
CM_PER_MB = 2.5  # our assumption, as the package has no genetic map
COMMON_PARENT, ITS_CALL = "IA3023", 2


def drops(out: Path, plots: Path, markers: Path, places: Path) -> None:
    names = {"Variety_ID": "id", "Experiment": "environment", "Replicate": "rep", "Row": "row", "Column": "column"}
    traits = ["grain.yield", "grain.number", "grain.weight", "anthesis", "silking"]
    traits += ["plant.height", "tassel.height", "ear.height"]
    table = read_r(plots)["dropsRaw"][[*names, "block", *traits]].rename(columns=names)
    table.replace(np.inf, np.nan).to_csv(out / "plots.csv", index=False)
    calls = read_r(markers)["dropsMarkers"].set_index("Ind").rename_axis("id")
    pd.DataFrame(calls.to_numpy(int), calls.index, calls.columns).to_csv(out / "genotypes.csv.gz")
    names = {"SNP.names": "marker", "Chromosome": "chromosome", "Position": "bp"}
    read_r(places)["dropsMap"][list(names)].rename(columns=names).to_csv(out / "map.csv", index=False)


def soynam(out: Path, base: Path, raw: Path) -> None:
    """The package blanks a marker in each family in which it does not vary. There all have the common parent's call."""
    tables, names = read_r(base), {"strain": "id", "environ": "environment", "R8": "maturity", "size": "seed_size"}
    lines = tables["data.line.qa"].assign(check=0)
    pd.concat([lines, tables["data.check.qa"].assign(check=1)]).rename(columns=names).to_csv(
        out / "plots.csv.gz", index=False
    )
    calls = tables["gen.qa"].to_pandas().rename_axis(index="id", columns=None)
    family = lines.groupby("strain", observed=True)["family"].first().astype(str).reindex(calls.index)
    family = family.fillna(calls.index.to_series())  # a parent stands alone
    mean = read_r(raw)["gen.raw"].to_pandas().reindex_like(calls).groupby(family).transform("mean")
    is_blanked = calls.isna().groupby(family).transform("all")
    calls = calls.mask(is_blanked & ~((mean - 1).abs() < 0.9), ITS_CALL)  # some that do vary are blanked too
    calls.loc[COMMON_PARENT] = ITS_CALL
    calls.to_csv(out / "genotypes.csv.gz", float_format="%.0f", na_rep="NA")
    chromosome, bp = calls.columns.str.extract(r"Gm(\d+)_(\d+)").astype(int).to_numpy().T
    places = {"marker": calls.columns, "chromosome": chromosome, "cM": (CM_PER_MB * bp / 1e6).round(3)}
    pd.DataFrame(places).to_csv(out / "map_cM_rough.csv", index=False)


def iron(out: Path, archive: Path) -> None:
    shutil.copyfile(archive, out / "iron.zip")


def main(name: str = "", local: str | None = None) -> None:
    if name not in HASHES:
        sys.exit(__doc__)
    out = Path("data", name)
    files = [obtain(url, sha256, out, Path(local) if local else None) for url, sha256 in HASHES[name].items()]
    out.mkdir(parents=True, exist_ok=True)
    {"drops": drops, "soynam": soynam, "iron": iron}[name](out, *files)


if __name__ == "__main__":
    main(*sys.argv[1:])
