"""Get the Steptoe x Morex barley data, and convert it to the three CSVs that configs/barley.yaml reads.

The data is from Hayes et al. (1993) and USDA GrainGenes, through the R package agridat (MIT licence).
Usage: get_barley.py OUT_FOLDER [FOLDER_WITH_A_LOCAL_COPY]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sources import obtain, read_r

SOURCE = "https://raw.githubusercontent.com/kwstat/agridat/5919e3fb126c9c6da48946d0e8648d410dbddc53/data"
HASHES = {
    "steptoe.morex.geno.rda": "7f66212f2941ab28a433d7d72a7485bdc9ecbb51ac5a39b0db18db181b43a608",
    "steptoe.morex.pheno.txt": "c35913b0b5678523d3ee509464b5688bf2d5d53c802a7d6a8bf78d48d3fe7dee",
}
# agridat numbers the chromosomes as barley geneticists once did.
CHROMOSOMES = {"1": "7H", "2": "2H", "3": "3H", "4": "4H", "5": "1H", "6": "6H", "7": "5H"}


def main(out: Path, local: Path | None = None) -> None:
    genotypes, phenotypes = (obtain(f"{SOURCE}/{name}", sha256, out, local) for name, sha256 in HASHES.items())
    cross = read_r(genotypes)["steptoe.morex.geno"]
    calls, places = [], []
    for number, name in sorted(CHROMOSOMES.items(), key=lambda pair: pair[1]):
        data, positions = cross["geno"][number]["data"], cross["geno"][number]["map"]
        markers = list(data.coords[data.dims[1]].values)
        codes = np.nan_to_num(np.ma.filled(data.values, 0)).astype(int)
        calls.append(pd.DataFrame(np.array(["-", "A", "B"])[codes], columns=markers))
        places.append(
            pd.DataFrame({"marker": markers, "chromosome": name, "position": np.round(np.asarray(positions), 4)})
        )
    out.mkdir(parents=True, exist_ok=True)
    pd.concat(calls, axis=1).set_index(pd.Index(cross["pheno"]["gen"], name="id")).to_csv(out / "genotypes.csv")
    pd.concat(places).to_csv(out / "map.csv", index=False)
    plots = pd.read_csv(phenotypes, sep="\t", dtype=str).rename(columns={"gen": "id", "env": "environment"})
    plots.to_csv(out / "phenotypes.csv", index=False, na_rep="NA")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
