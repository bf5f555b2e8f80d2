"""The search for loci: accuracy on simulated traits, for `make accuracy`, and time against peers, for `make bench`."""

import io
import os
import shutil
import subprocess
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.loci_designs import DESIGNS, population, simulate, write_rqtl
from benchmarks.measure import QTLCLI, flags, in_process, process, r_seconds, real, row, rscript
from qtlcli.analyses.inputs import load_cohort
from qtlcli.analyses.select import plan_search
from qtlcli.config import load_settings
from qtlcli.data.genotypes import FULL
from qtlcli.qtl import cim
from qtlcli.qtl.methods import Batch, search_batch
from qtlcli.qtl.tables import FoundLoci

SEED = 4099  # of the reported figures. Settings were chosen on seeds below 100
PEERS = Path(__file__).with_name("loci_peers.R").resolve()
RQTL_TYPES = {"dh": "bc", "ril": "riself", "f2": "f2"}


def scan(cohorts, methods=("scan",), **options):
    """What `select` writes to qtl.csv."""
    settings, tables = load_settings(overrides={f"loci.{key}": value for key, value in options.items()}), []
    for cohort in cohorts:
        search = plan_search(cohort, list(methods), settings)
        batches = (search_batch(search, own) for own in cohort.values.batches(list(cohort.values.traits), 64))
        tables.append(FoundLoci(search, {own.trait: own for batch in batches for own in batch.traits}).by_method)
    return pd.concat(tables, ignore_index=True)


def significant(cohorts, **options):
    return scan(cohorts, **options).query("p_genomewide < 0.05")


def score(found, truth, reach):
    """Reported and real loci are paired, nearest first, and each counts once."""
    pairs = found.reset_index(names="found").merge(truth.reset_index(names="real"), on=["trait", "chromosome"])
    pairs["distance"], hits = (pairs["position_x"] - pairs["position_y"]).abs(), []
    taken = set()
    for pair in pairs[pairs["distance"] <= reach].sort_values("distance").itertuples():
        if taken.isdisjoint(own := {("found", pair.found), ("real", pair.real)}):
            taken |= own
            hits.append(pair.Index)
    hits = pairs.loc[hits]
    result = {"precision": len(hits) / max(len(found), 1), "recall": len(hits) / len(truth)}
    result["f"] = 2 * len(hits) / (len(found) + len(truth))
    result["precision at half"] = (hits["distance"] <= reach / 2).sum() / max(len(found), 1)
    if "position_low" in hits:
        result["coverage"] = hits["position_y"].between(hits["position_low"], hits["position_high"]).mean()
        result["width"] = (hits["position_high"] - hits["position_low"]).median()
    return result


def stepwiseqtl(cohorts, design, traits):
    """R/qtl's additive model for these traits, with the 5% threshold of 1,000 permutations as its penalty."""
    with tempfile.TemporaryDirectory() as folder:
        for number, cohort in enumerate(cohorts):
            if own := [name for name in cohort.values.traits if name in traits]:
                values = cohort.values.take(np.arange(len(cohort.values.ids)), own)
                write_rqtl(replace(cohort, values=values), Path(folder, f"{number:04}.csv"))
        kind, most = RQTL_TYPES[population(design.data)[1].cross], min(design.loci + 2, 12)
        done = subprocess.run(
            [rscript("qtl"), PEERS, "stepwise", folder, kind, str(most)], capture_output=True, check=True
        )
    return pd.read_csv(io.BytesIO(done.stdout), names=["trait", "chromosome", "position"], dtype={"chromosome": str})


def accuracy(name, seed=SEED):
    """One design's scores, and the share of traits with no locus that get one."""
    design = DESIGNS[name]
    traits = design.traits
    cohorts, truth = simulate(design, traits, seed)
    result = score(significant(cohorts), truth, design.reach)
    empty = {"noise": (0, 3 * traits)} | ({"polygenes only": (0.5, traits)} if design.polygenic else {})
    for label, (polygenic, count) in empty.items():
        result[label] = _share_with_loci(
            replace(design, loci=0, explained=0, polygenic=polygenic, compared=0), count, seed + 1
        )
    return result


@cache
def _share_with_loci(design, count, seed):
    return significant(simulate(design, count, seed)[0])["trait"].nunique() / count


def against_stepwiseqtl(name, seed=SEED):
    """F on the same traits."""
    design = DESIGNS[name]
    cohorts, truth = simulate(design, design.compared, seed)
    theirs = score(stepwiseqtl(cohorts, design, set(truth["trait"])), truth, design.reach)
    ours = score(significant(cohorts), truth, design.reach)
    return {f"{who} {key}": own[key] for who, own in (("our", ours), ("their", theirs)) for key in ("precision", "f")}


def designs():
    for name in DESIGNS:
        print(f"{name}:", ", ".join(f"{key} {value:.3f}" for key, value in accuracy(name).items()), flush=True)


def stepwise():
    crosses = [name for name, design in DESIGNS.items() if rscript("qtl") and population(design.data)[1].cross]
    print(pd.DataFrame({name: against_stepwiseqtl(name) for name in crosses}).T.round(3).to_string(), end="\n\n")


def _ours(data, folder):
    return process(
        [*QTLCLI, "select", *flags(real(data)), "--method=scan", "-q", "--no-report", "-o", folder / "out"], repeats=3
    )


def _row(work, peer, ours, command):
    theirs, their_peak = process(command) if command[0] else (None, None)
    return row(f"`scan`, {work}", peer, ours[0], theirs, ours[1], their_peak)


def _janusx(genotypes, phenotypes, model, folder):
    jx = shutil.which(os.environ.get("JX", "jx"))
    return [jx, "gwas", "-bfile", genotypes, "-p", phenotypes, model, "-t", 2, "-o", folder / "jx"]


def scan_rice():
    from bed_reader import to_bed

    keys = real("rice")
    calls, places = (pd.read_csv(keys[f"data.{kind}"], index_col=0) for kind in ("genotypes", "map"))
    places = places.loc[calls.columns]
    about = {"iid": calls.index, "sid": calls.columns, "chromosome": places["chromosome"], "bp_position": places["bp"]}
    about |= {"fid": calls.index, "allele_1": ["A"] * len(places), "allele_2": ["G"] * len(places)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        to_bed(folder / "rice.bed", calls.to_numpy(np.int8), {key: list(own) for key, own in about.items()})
        pd.read_csv(keys["data.phenotypes"]).to_csv(folder / "rice.tsv", sep="\t", index=False, na_rep="NA")
        peer = _janusx(folder / "rice", folder / "rice.tsv", "-fvlmm", folder)
        return [_row("rice, 36 traits", "jx gwas -fvlmm", _ours("rice", folder), peer)]


def scan_mice():
    keys = real("mice")
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), pd.read_csv(keys["data.phenotypes"], index_col="id")
        for suffix in (".bed", ".bim", ".fam"):  # JanusX writes beside its input
            shutil.copyfile(Path(keys["data.genotypes"]).with_suffix(suffix), folder / f"mice{suffix}")
        table[["hdl"]].to_csv(folder / "hdl.tsv", sep="\t", na_rep="NA")
        order = pd.read_csv(folder / "mice.fam", sep=r"\s+", header=None)[1]
        table.loc[order, "hdl"].to_csv(folder / "hdl.txt", header=False, index=False, na_rep="NA")
        common = f"gemma -bfile mice -p hdl.txt -outdir {folder} -o mice"
        gemma = [
            shutil.which("gemma") and "sh",
            "-c",
            f"cd {folder} && {common} -gk 1 && {common} -k mice.cXX.txt -lmm 1",
        ]
        ours, janusx = _ours("mice", folder), _janusx(folder / "mice", folder / "hdl.tsv", "-lmm", folder)
        return [_row("mice `hdl`", "jx gwas -lmm", ours, janusx), _row("mice `hdl`", "GEMMA -gk, -lmm", ours, gemma)]


def _against_r(data, work, package, peer):
    with tempfile.TemporaryDirectory() as name:
        return [
            _row(work, peer, _ours(data, Path(name)), [rscript(package), PEERS, data, real(data)["data.genotypes"]])
        ]


def scan_hyper():
    return _against_r("hyper", "`hyper`", "qtl", "R/qtl permutations, stepwiseqtl")


def scan_grav2():
    return _against_r("grav2", "grav2, 241 traits", "qtl2", "R/qtl2 scan1perm")


def permutations():
    """Neither side's genotype probabilities count."""
    cohort = load_cohort(settings := load_settings(overrides=real("barley") | {"loci.kinship": "none"}))
    search, values, genotypes = plan_search(cohort, ["cim"], settings), cohort.values, cohort.population.genotypes

    def scan_all():
        batch, places = Batch(search, list(values.traits)), cim.scanned_places(search.grid, 1)
        for y in values.traits.values():
            cim.scan(y, batch.background, places, batch.permutations, cofactors=0, window=10)

    with tempfile.TemporaryDirectory() as name:
        calls = pd.DataFrame(genotypes.calls.T, values.ids, genotypes.markers).map({0: "1", FULL: "2"}.get)
        calls.to_csv(Path(name, "calls.csv"), index_label="id", na_rep="NA")
        pd.DataFrame(values.traits, values.ids).to_csv(Path(name, "values.csv"))
        shutil.copyfile(settings.data.map, Path(name, "map.csv"))
        theirs = r_seconds("qtl2", "permutations.R", name)
    work = "1,000 Haley-Knott permutations, 8 barley traits, 1 cM (in process)"
    return [row(work, "R/qtl2 scan1perm", in_process(scan_all), theirs)]


TIMINGS = (permutations, scan_rice, scan_mice, scan_hyper, scan_grav2)
