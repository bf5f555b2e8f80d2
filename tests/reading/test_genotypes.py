import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qtlcli.config.schema import Data
from qtlcli.errors import InputError
from qtlcli.io.genotypes.formats import raw
from qtlcli.io.genotypes.genetic_map import read_map
from qtlcli.io.genotypes.read import read_genotypes
from tests.reading.writers import INBRED_WRITERS, WRITERS, Calls, in_rows, simulated
from tests.support import table


def random_calls(seed):
    random = np.random.default_rng(seed)
    lines, markers = random.integers(6, 40, 2)
    dosages = random.choice([0, 1, 2, np.nan], (lines, markers), p=[0.35, 0.2, 0.35, 0.1])
    dosages[:3] = [[0], [1], [2]]
    names = [f"snp_{marker}" for marker in range(markers)]
    places = pd.DataFrame({"marker": names, "chromosome": "1", "position": np.arange(markers) * 1.5})
    return Calls(pd.DataFrame(dosages, [f"{line:03}" for line in range(lines)], names), places)


@pytest.mark.parametrize("form", WRITERS)
@settings(max_examples=6)
@given(seed=st.integers(0, 10**6))
def test_every_form_round_trips(form, seed, tmp_path_factory):
    calls = random_calls(seed)
    read = read_genotypes(WRITERS[form](calls, tmp_path_factory.mktemp("g")), Data())
    assert (read.ids, read.markers) == (list(calls.dosages.index), list(calls.dosages.columns))
    dosages = np.where(read.calls == 255, np.nan, read.calls / 120).T
    np.testing.assert_array_equal(2 - dosages if dosages[0, 0] else dosages, calls.dosages)


@pytest.mark.parametrize("kind", ["f2", "dh"])
def test_every_form_gives_the_same_results(kind, qtlcli, tmp_path):
    qtlcli(
        "simulate",
        "cross",
        f"--type={kind}",
        "--lines=60",
        "--markers=45",
        "--chromosomes=3",
        "--traits=1",
        "-o",
        tmp_path,
    )
    calls, results = simulated(tmp_path), {}
    for form, write in (WRITERS | (INBRED_WRITERS if kind == "dh" else {})).items():
        if kind == "dh" and form in ("1/2/3", "numbered alleles"):
            continue  # without heterozygotes, these codes would be ambiguous
        flags = ["-c", tmp_path / "config.yaml", "--genotypes", write(calls, tmp_path), "--set=sweeps=200"]
        methods = ["--method=nd", "--method=mr", "--method=cim", "--method=bayes", "--set=loci.permutations=100"]
        qtlcli("select", *flags, *methods, "--no-report", "-o", tmp_path / "loci")
        results[form] = [qtlcli("discretize", *flags).stdout, (tmp_path / "loci/scan.csv").read_text()]
        results[form].append(pd.read_csv(tmp_path / "loci/qtl.csv").drop(columns="increasing_allele").to_csv())
        for model in ("nd-bayes", "nd-lr"):
            qtlcli("fit", *flags, f"--model={model}", "-o", tmp_path / "model.npz")
            results[form].append(qtlcli("predict", tmp_path / "model.npz", *flags).stdout)
    assert [form for form, result in results.items() if result != results["0/1/2"]] == []


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("share", [0, 0.61])
def test_empty_and_cut_files_are_refused(form, share, qtlcli, tmp_path):
    path = WRITERS[form](random_calls(1), tmp_path)
    content = path.read_bytes()
    row = content.rfind(b"\n", 0, int(share * len(content)))  # a cut between rows would leave a valid file
    path.write_bytes(content[: max(row + 12, 40) if share else 0])
    assert str(path) in qtlcli("check", "--genotypes", path, code=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,a,b\nx,0,1\ny,0\nz,1,2\n", "line 3: 2 cells where the header has 3"),
        ("id,a,b\nx,0,1\ny,0,1,2\nz,1,2\n", "line 3: 4 cells"),
        ("id,a,b\nx,0,1\ny,2,9\nz,1,2\n", "line 3: unknown code '9' for 'y' at marker 'b'"),
        ("id,a,b\nx,A,B\ny,H,Q\nz,B,B\n", "line 3: unknown code 'Q' for 'y' at marker 'b'"),
        ("id,a,a\nx,0,1\ny,2,1\n", "duplicate markers 'a'"),
        ("id,a,b\nx,0,1\nx,2,1\n", "duplicate ids 'x'"),
        ("id,a,b\n", "no calls"),
        ("id,a,b,call rate\nx,0,1,0.9\ny,2,1,1\n", "'call rate' stands among the markers"),
        ("id,a_1,a_2,b_1,b_2,c_1,c_2\nx,A,A,C,T,G,G\ny,A,G,C,C,G,T\n", "a column for each allele"),
        ("id,a,b\nx,NA,NA\n", "every call is missing"),
        ("id,100|F|0-5:A>G,101|F|0-7:C>T\nx,0,1\ny,2,1\n", "data.coding=dart"),
    ],
)
def test_bad_tables_name_the_place(text, message, qtlcli, tmp_path):
    (tmp_path / "g.csv").write_text(text)
    assert message in qtlcli("check", "--genotypes", tmp_path / "g.csv", code=2).stderr


def test_partial_calls_and_third_alleles_are_counted_as_missing(qtlcli, tmp_path):
    path = tmp_path / "g.csv"
    path.write_text("id,a,b\nw,AA,CC\nx,AG,CN\ny,GG,CT\nz,AT,TT\n")
    assert read_genotypes(path, Data()).calls.tolist() == [[0, 120, 240, 255], [0, 255, 120, 240]]
    shown = qtlcli("check", "--genotypes", path).stdout
    assert "1 partial call" in shown and "1 marker with over two alleles" in shown


def test_imputed_dosages_keep_their_fractions(tmp_path):
    dosages = np.random.default_rng(0).uniform(0, 2, (30, 40))
    pd.DataFrame(dosages).add_prefix("m").to_csv(tmp_path / "g.csv", index_label="id")
    np.testing.assert_allclose(read_genotypes(tmp_path / "g.csv", Data()).calls.T / 120, dosages, atol=0.0045)


def test_a_file_past_the_limit_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(raw, "MAX_MARKERS", 5)
    for form in ("0/1/2", "in columns", "VCF", "bed"):
        with pytest.raises(InputError, match="limit of 5 markers"):
            read_genotypes(WRITERS[form](random_calls(1), tmp_path), Data())


@pytest.mark.parametrize(
    ("text", "unit", "last"),
    [
        ("marker,chromosome,position\na,1,0\nb,1,95\n", "cM", 95),
        ("SNP\tChr\tPos\na\t1\t157\nb\t1\t2914066\n", "bp", 2914066),
        ("marker,chr,bp\na,1,10\nb,1,900\n", "bp", 900),
        ("marker,chr,Position (Mb)\na,1,0.5\nb,1,12.25\n", "bp", 12_250_000),
        ("marker;LG;cM\na;1;0\nb;1;12,5\n", "cM", 12.5),
        ("1 a 0 1000\n1 b 0 5000\n", "bp", 5000),
        ("1 a 0.01 1000000\n1 b 0.9 90000000\n", "cM", 90),
        ("a,1,0\nb,1,7.5\n", "cM", 7.5),
    ],
)
def test_map_units(text, unit, last, tmp_path):
    (tmp_path / "map.txt").write_text(text)
    read = read_map(tmp_path / "map.txt", Data())
    assert (read.markers, read.unit, read.position[-1]) == (["a", "b"], unit, last)


def test_base_pairs_are_never_centimorgans(qtlcli, cross, tmp_path):
    places = pd.read_csv(cross / "map.csv")
    places.assign(position=(places["position"] * 1e6).round()).to_csv(tmp_path / "map.csv", index=False)
    flags = ["-c", cross / "config.yaml", "--map", tmp_path / "map.csv"]
    assert "needs a map in cM" in qtlcli("select", *flags, "--method=cim", "-o", tmp_path / "out", code=2).stderr
    assert "too far to be in cM" in qtlcli("check", *flags, "--set=data.map_unit=cM", code=2).stderr
    assert len(table(qtlcli("discretize", *flags))) == 160


@pytest.mark.parametrize(("codes", "missing"), [("0?1", "-1"), ("1?2", "0"), ("0?1", "2")])
def test_a_number_for_missing_is_not_taken_for_a_homozygote(codes, missing, qtlcli, cross, tmp_path):
    path = in_rows(codes, missing)(simulated(cross), tmp_path)
    assert f"data.missing={missing}" in qtlcli("check", "--genotypes", path, code=2).stderr
    assert set(read_genotypes(path, Data(missing=(missing,))).calls.ravel()) == {0, 240, 255}
