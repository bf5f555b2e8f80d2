"""Time the fitting of trials against SpATS and lme4. Neither side's reading of the file counts."""

from functools import partial

from benchmarks.measure import in_process, r_seconds, row, shared
from qtlcli.analyses.plots import fit_trials, load_plots
from qtlcli.config import load_settings

_WORK = {
    "SpATS": ("Ten DROPS trials, yield", "drops/plots.csv", "grain.yield"),
    "lme4": ("SoyNAM yield, 66,684 plots", "soynam/plots.csv.gz", "yield"),
}


def trials() -> list[dict]:
    rows = []
    for peer, (work, file, trait) in _WORK.items():
        path = shared() / "real" / file
        settings = load_settings(overrides={"data.phenotypes": str(path), "data.traits": trait, "jobs": 1})
        ours = in_process(partial(fit_trials, load_plots(settings), settings), repeats=3)
        theirs = r_seconds(peer, "trials.R", peer, path)
        rows.append(row(f"{work}, one core (in process)", peer, ours, theirs))
    return rows
