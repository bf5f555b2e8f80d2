"""Every command on real data and on ten times its lines, through the CLI and through the API on DataFrames."""

import logging
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed

from benchmarks.measure import QTLCLI, in_process, process, shared
from qtlcli import api

SETS = {  # genotypes, phenotypes, map, trait
    "barley": ("genotypes.csv", "phenotypes.csv", "map.csv", "yield"),
    "wheat": ("genotypes.csv.gz", "phenotypes.csv", None, None),
    "rice": ("genotypes.csv.gz", "phenotypes.csv", "map.csv", "plant_height"),
    "drops": ("genotypes.csv.gz", "plots.csv", "map.csv", "grain.yield"),
    "mice": ("mice.bed", "phenotypes.csv", None, "hdl"),
    "soynam": ("genotypes.csv.gz", "plots.csv.gz", "map_cM_rough.csv", "yield"),
}
_STRETCHES = 30


def read_set(name):
    genotypes, phenotypes, places, trait = (own and shared() / "real" / name / own for own in SETS[name])
    plots = pd.read_csv(phenotypes, dtype={"id": str})
    if genotypes.suffix == ".bed":
        bed = open_bed(genotypes)
        calls = pd.DataFrame(bed.read(), pd.Index(bed.iid, name="id"), bed.sid)
        places = pd.DataFrame({"marker": bed.sid, "chromosome": bed.chromosome, "bp": bed.bp_position})
    else:
        calls, places = pd.read_csv(genotypes, index_col="id", dtype={"id": str}), places and pd.read_csv(places)
    is_numeric = all(map(pd.api.types.is_numeric_dtype, calls.dtypes))
    return calls.astype(np.float32) if is_numeric else calls, plots, places, trait.name if trait else plots.columns[1]


def _tenfold(calls, plots, trait):
    """Each new line has a real line's plots, with added noise, and its calls in two thirds of the genome."""
    random, old = np.random.default_rng(77), calls.to_numpy()
    ids, copies, rows = [f"{name}_{copy}" for copy in range(10) for name in calls.index], [], []
    for copy in range(10):
        new = old.copy()
        for stretch in np.array_split(np.arange(old.shape[1]), _STRETCHES):
            lines = np.flatnonzero(random.random(len(old)) < 1 / 3)
            new[lines[:, None], stretch] = old[random.permutation(lines)[:, None], stretch]
        noise = random.normal(0, plots[trait].std() / 10, len(plots))
        copies.append(new)
        rows.append(plots.assign(id=plots["id"] + f"_{copy}", **{trait: (plots[trait] + noise).round(4)}))
        if "row" in plots:  # in fields of their own
            rows[-1]["environment"] += f"_{copy}"
    return pd.DataFrame(np.vstack(copies), pd.Index(ids, name="id"), calls.columns), pd.concat(rows)


def _write(calls, path):
    """As `to_csv` would, which takes minutes."""
    codes, names = pd.factorize(calls.to_numpy().ravel())
    letters = np.array([f"{name:g}" if not isinstance(name, str) else name for name in names] + ["NA"], object)
    with path.open("w") as stream:
        print("id", *calls.columns, sep=",", file=stream)
        for name, row in zip(calls.index, codes.reshape(calls.shape)):
            stream.write(f"{name},{','.join(letters[row])}\n")


def _times(calls, plots, places, trait, here, only):
    _write(calls, here / "genotypes.csv")
    plots.to_csv(here / "plots.csv", index=False)
    files, frames = ["--genotypes", here / "genotypes.csv"], {"genotypes": calls}
    if places is not None:
        places.to_csv(here / "map.csv", index=False)
    values, of_trait = ["--phenotypes", here / "plots.csv", "--trait", trait], {"phenotypes": plots, "trait": trait}
    data = [*files, *values, *(["--map", here / "map.csv"] if places is not None else [])]
    both, model = frames | of_trait | {"map": places}, here / "model.npz"
    jobs = {
        "check": (data, both),
        "trial": (values, of_trait),
        "discretize": (values, of_trait),
        "select": ([*data, "--method=scan"], both | {"methods": ["scan"]}),
        "evaluate": ([*data, "--model=nd-bayes"], both | {"models": ["nd-bayes"]}),
        "fit": (data, both),
        "describe": ([model], {"model": model}),
        "predict": ([model, *files], frames | {"model": model}),
        "choose": (
            [model, *files, f"--weight={trait}=1", "--crosses=0"],
            frames | {"model": model, "weights": {trait: 1}, "crosses": 0},
        ),
    }
    for command, (arguments, keywords) in jobs.items():
        if only and command not in only:
            continue
        out = [] if command == "check" else ["-o", model if command == "fit" else here / command]
        seconds, peak = process([*QTLCLI, command, *arguments, *out])
        yield command, seconds, peak, in_process(partial(getattr(api, command), **keywords), 1)


def main():
    """Arguments narrow the sets and the commands. The CLI writes its report, and the API does not."""
    logging.basicConfig(handlers=[logging.NullHandler()])
    warnings.simplefilter("ignore", api.AnalysisWarning)
    print("| Data | Command | CLI (s) | MB | API (s) |\n|---|---|--:|--:|--:|")
    for name in [name for name in SETS if name in sys.argv] or SETS:
        calls, plots, places, trait = read_set(name)
        for own in ((calls, plots), _tenfold(calls, plots, trait)):
            with tempfile.TemporaryDirectory() as here:
                for command, cli, peak, direct in _times(
                    *own, places, trait, Path(here), set(sys.argv[1:]) - set(SETS)
                ):
                    size = " x ".join(f"{count:,}" for count in own[0].shape)
                    print(f"| {name}, {size} | `{command}` | {cli:.1f} | {peak:.0f} | {direct:.1f} |", flush=True)


if __name__ == "__main__":
    main()
