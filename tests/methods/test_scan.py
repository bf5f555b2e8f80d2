"""`select --method scan` on simulated crosses and panels."""

import re
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from qtlcli import api
from qtlcli.data.line_values import LineValues
from qtlcli.markers.copies import originals
from qtlcli.markers.genome import Genome
from qtlcli.markers.imputation import learn_imputer
from qtlcli.qtl.stepwise import chromosome_peaks, without
from tests.support import cohort_of, csvs

FIXTURES = Path(__file__).parent / "fixtures"
pytestmark = pytest.mark.filterwarnings("ignore::qtlcli.api.options.AnalysisWarning")


def scan(*tables, **options):
    return api.select(*tables, **{"method": "scan", "permutations": 200, "jobs": 1} | options)


def gametes(random, lines, chromosomes=5, markers=21):
    """Lines x markers, 5 cM apart."""
    switches = random.random((lines, chromosomes, markers)) < np.append(0.5, np.full(markers - 1, 0.0476))
    return (switches.cumsum(axis=2) % 2).reshape(lines, -1)


def tables(dosages, traits, chromosomes=5, last=None):
    ids, names = pd.Index([f"L{n}" for n in range(len(dosages))], name="id"), [f"m{n}" for n in range(dosages.shape[1])]
    chromosome, step = np.divmod(np.arange(len(names)), len(names) // chromosomes)
    labels = [last if last and own == chromosomes - 1 else str(own + 1) for own in chromosome]
    places = pd.DataFrame({"marker": names, "chromosome": labels, "cM": 5.0 * step})
    traits = traits if isinstance(traits, dict) else {f"t{n}": own for n, own in enumerate(traits.T)}
    return pd.DataFrame(dosages, ids, names), pd.DataFrame(traits, ids), places


@pytest.fixture
def random():
    return np.random.default_rng(11)


@pytest.mark.parametrize("column", ["hk", "weighted"])
@pytest.mark.parametrize("kind", ["f2", "bc"])
def test_lod_scores_match_rqtl_with_x_partial_calls_covariates_and_weights(kind, column, monkeypatch):
    weights = pd.read_csv(FIXTURES / f"x_{kind}.csv")["w"].dropna().to_numpy()
    monkeypatch.setattr(LineValues, "weights", lambda *_: weights / weights.mean() if column == "weighted" else None)
    ours = scan(FIXTURES / f"x_{kind}.csv", trait="y", covariate="c", kinship="none").association
    expected = pd.read_csv(FIXTURES / f"x_{kind}_lod.csv", index_col="marker")[column]
    assert expected.filter(like="X").max() > 2
    np.testing.assert_allclose(ours.set_index("marker")["lod"][expected.index], expected, atol=1e-3)


def test_a_genotype_files_own_sex_and_direction_serve_other_phenotypes(tmp_path):
    cross = pd.read_csv(FIXTURES / "x_f2.csv", dtype=str)
    cross.insert(0, "id", ["", "", *(f"m{n}" for n in range(120))])
    cross.to_csv(tmp_path / "cross.csv", index=False)
    apart = scan(tmp_path / "cross.csv", cross[2:][::-1].set_index("id")[["y"]])
    pd.testing.assert_frame_equal(apart.association, scan(tmp_path / "cross.csv", trait="y").association)


@pytest.mark.parametrize("given", [(), ("sex",), ("sex", "pgm"), ("sex", "wrong pgm")])
def test_sex_and_direction_make_no_locus_on_x_and_hide_none(given, random):
    male, reverse = np.arange(400) % 2, np.arange(400) // 2 % 2
    dosages, own = gametes(random, 400) + gametes(random, 400), gametes(random, 400)[:, -21:]
    dosages[:, -21:] = np.where(male[:, None], 2 * own, own + reverse[:, None])
    traits = {f"t{n}": 2 * male + 2 * reverse * (1 - male) + random.normal(size=400) for n in range(8)}
    traits["real"] = traits["t0"] + 2 * own[:, 10]
    labels = {"sex": np.array(["F", "M"])[male], "pgm": reverse, "wrong pgm": random.permutation(reverse)}
    loci = scan(*tables(dosages, traits | {name[-3:]: labels[name] for name in given}, last="X"), cross="f2").loci
    real = loci.query("trait == 'real'").iloc[0]
    assert real["chromosome"] == "X" and real["position_low"] <= 50 <= real["position_high"]
    assert len(loci.query("trait != 'real' and chromosome == 'X'")) <= 1


def test_x_beside_ix_is_a_number(random):
    dosages = gametes(random, 150) + gametes(random, 150)
    calls, values, places = tables(dosages, {"y": dosages[:, 90] + random.normal(size=150)}, last="X")
    result = scan(calls, values, places.replace({"chromosome": {"4": "IX"}}))
    assert result.loci["chromosome"].tolist() == ["X"] and not result.warnings


def test_sex_is_inferred_among_outbred_lines(random):
    male, frequency = np.arange(300) % 2, random.uniform(0.1, 0.9, 200)
    dosages = random.binomial(2, frequency, (300, 200))
    dosages[male == 1, -40:] = 2 * random.binomial(1, frequency[-40:] / 2, (150, 40))
    result = scan(*tables(dosages, 3 * male[:, None] + random.normal(size=(300, 4)), last="X"))
    assert "X" not in set(result.loci["chromosome"]) and any("150 lines taken as male" in note for note in result.notes)


def test_x_is_left_out_where_its_calls_do_not_tell_the_sex(random):
    male, frequency = np.arange(300) % 2, random.uniform(0.1, 0.9, 200)
    dosages = random.binomial(2, frequency, (300, 200))
    hemizygous = 2 * random.binomial(1, frequency[-40:], (150, 40))
    dosages[male == 1, -40:] = np.where(random.random((150, 40)) < 0.3, dosages[male == 1, -40:], hemizygous)
    result = scan(*tables(dosages, 3 * male[:, None] + random.normal(size=(300, 4)), last="X"))
    assert "X" not in set(result.loci["chromosome"]) and any("X is left out" in note for note in result.warnings)


@pytest.mark.parametrize("sign", [1, -1])
def test_linked_loci_are_told_apart_with_their_effects(sign, random):
    dosages = gametes(random, 400) + gametes(random, 400)
    y = dosages[:, 6] + sign * dosages[:, 13] + 0.8 * (dosages[:, 6] == 1) + random.normal(size=400)
    loci = scan(*tables(dosages, {"y": y})).loci.sort_values("position")
    assert loci["chromosome"].tolist() == ["1", "1"] and loci["increasing_allele"].tolist() == ["2", str(1 + sign)]
    assert (loci["position_low"] <= [30, 65]).all() and (loci["position_high"] >= [30, 65]).all()
    assert ((loci["effect"] - 1).abs() < 3 * loci["se"]).all()
    np.testing.assert_allclose(loci["dominance"], [0.8, 0], atol=0.3)


def test_selective_genotyping_loses_no_marker_and_inflates_nothing(random):
    p, effects = [], []
    for _ in range(6):
        dosages = 2.0 * gametes(random, 300)
        y = 0.4 * dosages[:, 31] + random.normal(size=300)
        dosages[np.abs(y - y.mean()) < y.std(), 21:] = np.nan
        result = scan(*tables(dosages, {"y": y}), cross="dh")
        assert len(result.association) == 105 and result.loci["chromosome"].iloc[0] == "2"
        p += result.association.query("chromosome > '2'")["p"].tolist()
        effects.append(result.loci["effect"].iloc[0])
    assert np.mean(np.array(p) < 0.05) < 0.12 and np.mean(effects) == pytest.approx(0.4, abs=0.1)


def families(random, count=8, size=50):
    """Connected by one parent."""
    return 2 * gametes(random, count * size) * np.repeat(random.random((count, 105)) < 0.5, size, axis=0)


def subpopulations(random):
    return 2 * random.binomial(1, random.beta(0.7, 0.7, (4, 600)).clip(0.05, 0.95)[np.arange(300) % 4])


@pytest.mark.parametrize("population", [families, subpopulations])
def test_kinship_neither_absorbs_a_locus_nor_makes_loci_of_polygenes(population, random):
    dosages = population(random)
    background = dosages @ random.normal(size=(dosages.shape[1], 30))
    traits = background / background.std(axis=0) + random.normal(size=background.shape)
    marker = int(dosages.std(axis=0).argmax())
    traits[:, :5] += dosages[:, [marker]]
    loci = scan(*tables(dosages, traits)).loci
    planted = loci["trait"].isin([f"t{n}" for n in range(5)])
    assert (loci[planted]["marker"] == f"m{marker}").sum() == 5 and loci[~planted]["trait"].nunique() <= 3
    assert scan(*tables(dosages, traits[:, 5:15]), kinship="none").loci["trait"].nunique() >= 9


def test_kinship_absorbs_no_locus_of_a_small_genome(random):
    dosages = 2 * gametes(random, 160)
    y = 0.6 * dosages[:, 10::21].sum(axis=1) + random.normal(size=160)
    listed = scan(*tables(dosages, {"y": y}), method=["scan", "bayes"]).qtl.query("p_genomewide < 0.05")
    assert listed.groupby("method")["chromosome"].agg(sorted).tolist() == [list("12345")] * 2


@pytest.mark.parametrize("shape", [np.exp, lambda y: y > np.quantile(y, 0.7), lambda y: np.digitize(y, [-1, 0.5, 2])])
def test_skewed_binary_and_ordinal_traits_work_by_default(shape, random):
    dosages = subpopulations(random)
    marker, group = int(np.abs(dosages[::4].mean(axis=0) - 1).argmin()), np.arange(300) % 4
    dosages[:, marker] = 2 * random.integers(2, size=300)
    traits = {f"t{n}": 1.5 * (group == 0) + random.normal(size=300) for n in range(8)}
    traits["real"] = traits["t0"] + dosages[:, marker] - 1
    result = scan(*tables(dosages, {name: shape(y).astype(float) for name, y in traits.items()}), method=None)
    assert result.loci.query("trait == 'real'")["marker"].tolist() == [f"m{marker}"] and len(result.loci) <= 2
    assert list(result.table5) == ["trait", "nd", "scan"] and not result.failures


def test_noise_gets_a_locus_about_as_often_as_alpha_says(random):
    result = scan(*tables(gametes(random, 100) + gametes(random, 100), random.normal(size=(100, 200))), alpha=0.2)
    assert 0.1 < result.loci["trait"].nunique() / 200 < 0.25


@pytest.mark.parametrize("population", [families, lambda random: gametes(random, 150) + gametes(random, 150)])
def test_results_depend_on_neither_jobs_nor_order_nor_the_counted_allele(population, random):
    dosages = population(random).astype(float)
    traits = dosages[:, [30, 70]] + random.normal(size=(len(dosages), 2))
    traits[:5, 0] = dosages[random.random(dosages.shape) < 0.03] = np.nan
    plain = scan(*tables(dosages, traits))
    calls, values, places = tables(np.where(random.random(105) < 0.5, 2 - dosages, dosages), traits)
    other = scan(calls.iloc[::-1, ::-1], values.sample(frac=1, random_state=0), places[::-1], jobs=2)
    assert len(plain.loci) >= 2
    for name, allele in (("loci", "increasing_allele"), ("association", "allele")):
        pd.testing.assert_frame_equal(*(own.tables[name].drop(columns=allele) for own in (plain, other)))


def test_bayes_finds_a_locus_among_identical_markers_that_the_map_puts_apart(random):
    dosages = 2 * gametes(random, 80)
    dosages[:, 5:14] = dosages[:, [9]]
    listed = scan(*tables(dosages, {"y": dosages[:, 9] + random.normal(size=80)}), method="bayes", cross="dh").qtl
    assert listed.iloc[0]["chromosome"] == "1" and listed.iloc[0]["statistic"] > 0.9


def test_the_files_and_the_report(qtlcli, random, tmp_path):
    dosages, name = 2 * gametes(random, 100, 26, 3), "<b>$y$</b>"
    for table, file in zip(tables(dosages, {name: dosages[:, 4] + random.normal(size=100)}, 26), "gpm"):
        table.to_csv(tmp_path / f"{file}.csv", index=file != "m")
    files = [f"--{kind}={tmp_path / kind[0]}.csv" for kind in ("genotypes", "phenotypes", "map")]
    qtlcli("select", *files, "--method=scan", "--method=fcbf", "--permutations=100", "-o", tmp_path / "out")
    written, page = csvs(tmp_path / "out"), (tmp_path / "out/report.html").read_text()
    assert written["loci.csv"].startswith(
        b"trait,marker,chromosome,position,position_low,position_high,lod,effect,se,dominance,increasing_allele,"
        b"variance_explained,p,p_genomewide,q\n"
    )
    assert written["association.csv"].startswith(
        b"trait,marker,chromosome,position,allele,frequency,n,effect,se,lod,p,"
    )
    body = page[page.index("<body>") :]
    assert b"*" in written["table5.csv"] and "*" not in body and "<b>" not in body
    assert body.index("Significant loci") < body.index("LOD curve") < body.index("likeliest") < body.index("Table 5")
    labels = re.findall(r">(\w+)</text>", (tmp_path / "out/figures/scan_b_y_b.svg").read_text())
    assert set(labels) >= {str(number) for number in range(1, 27)}


def test_gblup_needs_no_ranks(random):
    dosages = 2 * gametes(random, 60)
    calls, values, _ = tables(dosages, {"rust": dosages[:, 3] // 2 + random.integers(2, size=60)})
    predicted = api.fit(genotypes=calls, phenotypes=values, model="gblup").predict(calls)
    assert np.corrcoef(predicted.set_index("id").loc[calls.index, "predicted"], values["rust"])[0, 1] > 0.5


def test_no_significant_locus_is_left_out_of_the_model(random):
    dosages = gametes(random, 100) + gametes(random, 100)
    traits = {f"t{n}": dosages[:, 10::21] @ random.normal(0, 0.4, 5) + random.normal(size=100) for n in range(60)}
    own = []
    with patch("qtlcli.qtl.methods.suggestive_loci", lambda *given: own.append(given) or []):
        scan(*tables(dosages, traits), permutations=200)
    for significance, loci in own:
        more = [*loci, chromosome_peaks(significance.model, loci)[0][1]]
        assert min(significance.margin(place, without(more, place)) for place in more) <= 0
    assert len(own) == 60


def test_a_genotype_under_several_ids_counts_once(random):
    dosages = 2 * gametes(random, 100)
    traits = random.normal(size=(100, 6))
    traits[:, 0] += dosages[:, 10]
    once, copied = scan(*tables(dosages, traits)), np.r_[:100, :100, :30]
    twice = scan(*tables(dosages[copied], traits[copied]))
    pd.testing.assert_frame_equal(once.loci, twice.loci)
    assert len(once.loci) and not once.warnings and "130 lines (L100 = L0," in twice.warnings[0]


def test_lines_that_are_alike_by_descent_are_not_copies(random):
    switches = random.random((300, 100)) < np.append(0.5, np.full(99, 0.01))
    dosages = 2 * (switches.cumsum(axis=1) % 2)
    assert len(np.unique(dosages, axis=0)) < 200
    genotypes = cohort_of(dosages).population.genotypes
    assert originals(Genome(genotypes, learn_imputer(genotypes))) is None


def test_in_connected_families_a_peak_of_polygenes_is_named_but_is_no_locus(random):
    dosages = families(random)
    background = dosages @ random.normal(size=(105, 4))
    data = tables(dosages, 1.5 * background / background.std(axis=0) + random.normal(size=background.shape))
    default, plain = scan(*data), scan(*data, kinship="loco")
    peaks = plain.association.groupby(["trait", "chromosome"])["lod"].max().loc[lambda lod: lod > 6]
    listed = default.qtl.groupby(["trait", "chromosome"])["statistic"].max()
    assert len(peaks) >= 4 and default.loci.empty
    np.testing.assert_allclose(listed[peaks.index], peaks, rtol=0.01)
    assert "no significant locus. High peaks that polygenes could explain" in default.report.summary[0]


def test_in_connected_families_one_real_locus_lets_few_peaks_of_polygenes_in(random):
    dosages = 2 * gametes(random, 400, 15) * np.repeat(random.random((8, 315)) < 0.6, 50, axis=0)
    background, marker = dosages @ random.normal(size=(315, 25)), int(dosages.std(axis=0).argmax())
    traits = 2 * background / background.std(axis=0) + random.normal(size=background.shape) + 1.2 * dosages[:, [marker]]
    is_real = scan(*tables(dosages, traits, 15), permutations=300).loci["marker"] == f"m{marker}"
    assert is_real.sum() >= 23 and is_real.mean() >= 0.8


def test_neighbouring_markers_that_show_a_locus_in_different_families_are_listed_once(random):
    origins = 2 * gametes(random, 400, 15)
    origins[:, 11], differ = origins[:, 10], random.random((8, 315)) < 0.6
    differ[:, 10], differ[:, 11] = np.arange(8) < 4, np.arange(8) >= 4
    differ[:, [8, 9, 12, 13]] = False
    traits = origins[:, [10]] + random.normal(size=(400, 3))
    twice = np.repeat(origins * np.repeat(differ, 50, axis=0), 2, axis=1)  # so each marker has a proxy beside it
    genotypes, values, places = tables(twice, traits, 15)
    places["cM"] = places["cM"] // 10 * 5 + places.index % 2 / 10
    places.loc[22:23, "cM"] -= 2
    found = scan(genotypes, values, places, permutations=300).qtl.query("chromosome == '1' and 45 < position < 55")
    assert sorted(found["trait"]) == ["t0", "t1", "t2"]


@pytest.mark.parametrize("turned", [0, 0.5])
def test_a_backcross_that_was_selected_for_recombinants_keeps_its_phase(turned, random):
    dosages = gametes(random, 3000)
    recombinant = dosages[:, 8] != dosages[:, 9]
    dosages = dosages[recombinant | (np.arange(3000) < 60)]
    y = dosages[:, 9] + random.normal(size=len(dosages))
    dosages = np.where(random.random(105) < turned, 2 - dosages, dosages)
    lod = scan(*tables(dosages, {"y": y}), cross="bc", kinship="none").association["lod"]
    expected = -len(y) / 2 * np.log10(1 - np.corrcoef(y, dosages.T)[0, 1:] ** 2)
    np.testing.assert_allclose(lod, expected, atol=0.05)


def test_imputed_calls_of_inbred_lines_show_no_dominance(random):
    dosages = 2.0 * random.integers(2, size=(200, 105))
    y = dosages[:, 7] + random.normal(size=200)
    dosages[:20, 7] = np.nan
    loci = scan(*tables(dosages, {"y": y})).loci
    assert loci["marker"].tolist() == ["m7"] and loci["dominance"].isna().all()


def test_lines_that_are_untyped_together_make_no_subpopulations(random):
    dosages = 2.0 * gametes(random, 200, chromosomes=20, markers=10)
    dosages[102:, 10:] = np.nan
    notes = scan(*tables(dosages, {"y": random.normal(size=200)}, chromosomes=20)).notes
    assert [note for note in notes if note.startswith("Population")] == [
        "Population: doubled haploids. Change that with data.cross."
    ]
