"""The scan on real crosses and panels, against other programs and known genes."""

import numpy as np
import pandas as pd
import pytest

from qtlcli import api
from qtlcli.io.genotypes.read import read_genotypes
from qtlcli.markers.genome import Genome
from qtlcli.markers.imputation import learn_imputer
from qtlcli.markers.structure import Structure
from tests.support import settings

GENES = {  # chromosome and Mb, on the panel's assembly
    "seed_length": ("3", 16.73),  # GS3
    "seed_width": ("5", 5.36),  # qSW5
    "amylose_content": ("6", 1.77),  # Waxy
    "alkali_spreading_value": ("6", 6.75),  # ALK
    "plant_height": ("1", 38.38),  # SD1
    "pericarp_color": ("7", 6.06),  # Rc
}


@pytest.fixture
def cross(shared):
    return lambda name, **options: api.select(shared / "real/crosses" / name, **{"method": "scan"} | options)


@pytest.mark.parametrize("seed", range(1, 11))
def test_known_loci_do_not_depend_on_the_seed(seed, cross):
    hyper = cross("hyper.csv", seed=seed).loci.set_index("chromosome")
    assert set(hyper.index) == {"1", "4"} and abs(hyper.loc["4", "position"] - 29.5) <= 5
    iron = cross("iron.zip", seed=seed).loci.groupby("trait")["chromosome"].agg(set)
    assert iron["liver"] >= {"2", "7", "8", "16"} and iron["spleen"] >= {"8", "9"}
    listeria = cross("listeria_letters.csv", seed=seed)
    assert set(listeria.loci["chromosome"]) >= {"5", "13"}
    dominant = listeria.qtl.set_index("chromosome").loc["15"]
    assert dominant["dominance"] > 3 * dominant["effect"]
    assert dominant["variance_explained"] == pytest.approx(0.066, abs=0.005)


def test_lod_scores_match_rqtl_and_qtl2(cross, shared):
    expected = pd.read_csv(shared / "reference/crosses/hyper_rqtl_hk_lod.csv", index_col="marker")["lod"]
    ours = cross("hyper.csv", kinship="none").association.set_index("marker")["lod"]
    np.testing.assert_allclose(ours[expected.index], expected, atol=0.001)
    expected = pd.read_csv(shared / "reference/crosses/iron_qtl2_lod.csv", index_col="marker")
    for kinship, name, tolerance in (("none", "hk", 0.001), ("loco", "loco", 0.01)):
        ours = cross("iron.zip", kinship=kinship).association.pivot(index="marker", columns="trait", values="lod")
        np.testing.assert_allclose(ours.loc[expected.index], expected.filter(like=f"_{name}"), atol=tolerance)


def test_scan_and_bayes_have_the_peaks_of_grav2(cross, shared):
    peaks = pd.read_csv(shared / "reference/crosses/grav2_qtl2_peaks.csv", dtype={"chromosome": str}).query("lod > 4.5")
    peaks = peaks[peaks["trait"].isin(traits := peaks["trait"].unique()[::6].tolist())]
    listed = cross("grav2.zip", traits=traits, method=["scan", "bayes"]).qtl.query("p_genomewide < 0.05")
    near = peaks.merge(listed, on=["trait", "chromosome"]).query("abs(position_x - position_y) <= 10")
    found = near.drop_duplicates(["method", "trait", "chromosome"])["method"].value_counts()
    assert found[["scan", "bayes"]].min() >= 0.9 * len(peaks)


def test_rice_has_its_known_genes_and_gemmas_p_values(shared):
    files = [shared / "real/rice" / name for name in ("genotypes.csv.gz", "phenotypes.csv", "map.csv")]
    result = api.select(*files, method="scan", traits=list(GENES))
    for trait, (chromosome, megabases) in GENES.items():
        best = result.loci[result.loci["trait"] == trait].iloc[0]
        assert best["chromosome"] == chromosome and abs(best["position"] / 1e6 - megabases) < 0.7
    every = pd.read_csv(shared / "reference/rice/gemma_seed_length.csv.gz").assign(trait="seed_length")
    for gemma in (every, pd.read_csv(shared / "reference/rice/gemma_top20.csv")):
        both = gemma.merge(result.association, on=["trait", "marker"])
        assert len(both) >= 120 and np.corrcoef(np.log(both["p"]), np.log(both["p_wald"]))[0, 1] > 0.999


def test_drops_has_its_locus_for_yield(shared):
    folder = shared / "real/drops"
    plots = pd.read_csv(folder / "plots.csv", index_col="id").query("environment == 'Mur13W'")[["grain.yield"]]
    best = api.select(folder / "genotypes.csv.gz", plots, folder / "map.csv", method="scan").loci.iloc[0]
    assert (best["chromosome"], round(best["position"] / 1e6, 2)) == ("6", 18.99)


def test_a_clear_locus_in_connected_families_is_stable(shared):
    files = {name: shared / f"real/popvar/{name}.csv" for name in ("genotypes", "phenotypes", "map")}
    first = api.select(**files, trait="FHB", methods="scan").qtl.iloc[0]
    assert first["lod"] > 8 and first["stability"] > 0.9


def test_families_with_a_parent_in_common_are_not_one_cross(shared):
    folder = shared / "real/soynam"
    genotypes = read_genotypes(
        str(folder / "genotypes.csv.gz"), settings(data__map=str(folder / "map_cM_rough.csv")).data
    )
    genome = Genome(genotypes, learn_imputer(genotypes))
    assert genome.imputer.is_cross and Structure.of(genome) == Structure(None, True, True)
