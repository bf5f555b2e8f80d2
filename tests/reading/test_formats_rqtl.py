"""R/qtl's and R/qtl2's files."""

import json
import zipfile

import pytest

from qtlcli.config.schema import Data
from qtlcli.errors import InputError
from qtlcli.io.genotypes.read import companions, embedded_phenotypes, read_genotypes
from tests.reading.test_formats import dosages


def cross_file(path, **columns):
    """Three individuals, with the given phenotypes."""
    rows = zip(
        *([name, "", "", *cells] for name, cells in columns.items()),
        ["m1", "1", "0", "A", "H", "B"],
        ["m2", "1", "9", "B", "A", "H"],
    )
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return str(path)


@pytest.mark.parametrize(
    ("columns", "known", "ids"),
    [
        ({"Line": [3, 1, 2], "y": [1.5, 2, 3]}, (), "3 1 2"),
        ({"y": [7, 8, 9], "Genotype": "cab"}, (), "c a b"),
        ({"y": [7, 8, 9], "Tag": ["x1", "x3", "x2"]}, (), "x1 x3 x2"),
        ({"line": [1, 1, 2], "mouse": [9, 8, 7]}, (), "9 8 7"),
        ({"Line": "abc", "ID": [5, 6, 4]}, (), "5 6 4"),
        ({"Tag": [30, 10, 20]}, ("10", "20", "30"), "30 10 20"),
        ({"index": [1, 2, 3], "Line": [3, 1, 9]}, ("1", "2", "3"), "3 1 9"),
        ({"height": [30, 10, 20]}, (), "1 2 3"),
    ],
)
def test_ids_under_any_header(columns, known, ids, tmp_path):
    path = cross_file(tmp_path / "g.csv", **columns)
    assert read_genotypes(path, Data(), known).ids == ids.split()
    if not known:
        assert embedded_phenotypes(path, Data()).columns["id"] == ids.split()


def test_row_numbers_are_never_joined_to_another_file(qtlcli, tmp_path):
    path, other = cross_file(tmp_path / "g.csv", tag=[3, 1, 2], y=[1.5, 2.5, 3.5]), tmp_path / "p.csv"
    other.write_text("tag,z\n1,10\n2,20\n3,30\n")
    (tmp_path / "calls.csv").write_text("id,m1,m2\n1,0,2\n2,1,1\n3,2,0\n")
    for flags in (
        ["--genotypes", path, "--phenotypes", other],
        ["--genotypes", path, "--covariates-file", other],
        ["--genotypes", tmp_path / "calls.csv", "--phenotypes", path],
    ):
        assert "no column of ids" in qtlcli("check", *flags, code=2).stderr
    assert read_genotypes(path, Data(phenotypes=str(other), id="tag")).ids == ["3", "1", "2"]
    assert "Joined: 3 lines" in qtlcli("check", "--genotypes", path, "--set=data.id=tag").stdout
    assert "Joined: 3 lines" in qtlcli("check", "--genotypes", path, "--phenotypes", path).stdout


def test_a_rotated_file_may_lack_positions_and_its_first_value(tmp_path):
    (tmp_path / "g.csv").write_text("y,,,2.5,3.5\nm1,1,A,H,B\nm2,1,B,A,H\n")
    assert dosages(read_genotypes(tmp_path / "g.csv", Data())) == [[0, 1, 2], [2, 0, 1]]


CONTROL = {
    "crosstype": "f2",
    "geno": ["one.csv", "two.csv"],
    "pheno": "pheno.csv",
    "pheno_transposed": True,
    "covar": "covar.csv",
    "gmap": "gmap.csv",
    "pmap": "pmap.csv",
    "alleles": ["S", "B"],
    "genotypes": {"x": 1, "y": 2, "z": 3, "w": 5},
    "sex": {"covar": "Gender", "1": "female", "2": "male"},
    "cross_info": {"file": "direction.csv", "forward": 0, "back": 1},
    "x_chr": 20,
    "sep": ";",
    "na.strings": ["-", "none"],
}
FILES = {
    "one.csv": "# nrow 3\nind;m1;m2\na;x;w\nb;y;-\nc;z;x\n",
    "two.csv": "ind;mx\nc;z\na;y\n",
    "pheno.csv": "trait;c;b;a\nweight;3.5;none;1.5\n",
    "covar.csv": "ind;Gender;age\na;1;10\nb;2;20\nc;2;30\n",
    "direction.csv": "ind;way\nb;forward\na;back\nc;back\n",
    "gmap.csv": "marker;chr;pos\nm1;1;0\nm2;1;12\nmx;20;3\n",
    "pmap.csv": "marker;chr;pos\nm1;1;0.5\nm2;1;24\nmx;20;6\n",
}


@pytest.fixture
def control(tmp_path):
    def write(files=None, **changes):
        for name, text in (FILES | {"c.json": json.dumps(CONTROL | changes)} | (files or {})).items():
            (tmp_path / name).write_text(text)
        return tmp_path / "c.json"

    return write


def test_a_control_file_supplies_everything(control, tmp_path):
    path = control()
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        for name in (*FILES, "c.json"):
            archive.write(tmp_path / name, name)
    for source in (path, tmp_path / "c.zip"):
        genotypes, table = read_genotypes(source, Data()), embedded_phenotypes(str(source), Data())
        assert dosages(genotypes) == [[0, 1, 2], [None, None, 0], [1, None, 2]]
        assert (genotypes.ids, genotypes.cross, genotypes.alleles[0].tolist()) == (["a", "b", "c"], "f2", ["S", "B"])
        assert (genotypes.map.chromosome.tolist(), genotypes.map.position.tolist()) == (["1", "1", "X"], [0, 12, 3])
        assert table.columns == {
            "id": ["c", "b", "a"],
            "weight": ["3.5", "", "1.5"],
            "sex": ["male", "male", "female"],
            "pgm": ["1", "0", "1"],
            "Gender": ["2", "2", "1"],
            "age": ["30", "20", "10"],
        }
        assert table.not_traits == ("sex", "pgm", "Gender", "age")
    assert set(companions(path)) == {tmp_path / name for name in FILES}
    assert companions(tmp_path / "c.zip") == companions(tmp_path / "absent.yaml") == []


def test_the_physical_map_is_in_megabases(control):
    genetic_map = read_genotypes(control(gmap=None), Data()).map
    assert (genetic_map.unit, genetic_map.position.tolist()) == ("bp", [5e5, 24e6, 6e6])


@pytest.mark.parametrize(("crosstype", "cross", "second"), [("riself", "ril", 2), ("dh", "dh", 2), ("bc", "bc", 1)])
def test_the_second_genotype_depends_on_the_cross(crosstype, cross, second, control):
    path = control({"one.csv": "id;m1\na;x\nb;y\n"}, geno="one.csv", crosstype=crosstype)
    genotypes = read_genotypes(path, Data())
    assert (dosages(genotypes), genotypes.cross) == ([[0, second]], cross)


@pytest.mark.parametrize(
    ("files", "changes", "message"),
    [
        ({}, {"crosstype": "do", "founder_geno": "f.csv"}, "multi-parent cross of type 'do'"),
        ({}, {"crosstype": "riself"}, "type riself has only 1, 2"),
        ({}, {"genotypes": {"x": 1}}, "does not list"),
        ({}, {"geno": "lost.csv"}, "lost.csv"),
        ({}, {"sex": {"covar": "Gender"}}, "whether '2' is female or male"),
        ({}, {"sex": {"covar": "sex"}}, "needs the covariate 'sex'"),
        ({"one.csv": "# nrow 3\nind;m1\na;x\n"}, {}, "says that it has 3"),
        ({"two.csv": "ind;mx\na;x\na;y\n"}, {}, "duplicate ids 'a'"),
        ({"c.json": '{"data": {}}'}, {}, "not an R/qtl2 control file"),
        ({"c.json": "[" * 5000}, {}, "not an R/qtl2 control file"),
    ],
)
def test_bad_crosses_are_refused(files, changes, message, control, qtlcli):
    assert message in qtlcli("check", "--genotypes", control(files, **changes), code=2).stderr


def test_a_zip_must_hold_its_files(tmp_path):
    for members, message in (
        ({"g.csv": "id,m1\n"}, "no R/qtl2 control file"),
        ({"c.yaml": "crosstype: f2\ngeno: ../g.csv\n"}, "outside the zip"),
        ({"c.yaml": "crosstype: f2\ngeno: g.csv\n"}, "Cannot read .*c.zip/g.csv"),
    ):
        with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
            for name, text in members.items():
                archive.writestr(name, text)
        with pytest.raises(InputError, match=message):
            read_genotypes(tmp_path / "c.zip", Data())


@pytest.mark.parametrize("alleles", [["S", "B"], ["Col", "Ler"]])
def test_a_control_file_gives_partial_calls_sex_and_direction(alleles, control):
    path = control({"two.csv": "ind;mx\nc;v\na;y\n"}, alleles=alleles, genotypes=CONTROL["genotypes"] | {"v": 4})
    genotypes = read_genotypes(path, Data())
    assert genotypes.ruled_out.tolist() == [[255, 255, 255], [0, 255, 255], [255, 255, 240]]
    assert (genotypes.sex.tolist(), genotypes.direction.tolist()) == (["female", "male", "male"], ["1", "0", "1"])


@pytest.mark.parametrize(
    ("codes", "coding"), [("A,H,B,D,C", None), ("CC,CB,BB,not BB,not CC", None), ("1,2,3,4,5", "1/2/3/4/5")]
)
def test_partial_calls_keep_what_they_rule_out(codes, coding, tmp_path):
    rows = [f"L{line},{code}" for line, code in enumerate(codes.split(",")[:3] * 20 + codes.split(",")[3:])]
    (tmp_path / "g.csv").write_text("\n".join(["id,m1", *rows]))
    genotypes = read_genotypes(tmp_path / "g.csv", Data(coding=coding)).take_lines([0, 1, 2, 60, 61])
    assert genotypes.calls.tolist() == [[0, 120, 240, 255, 255]]
    assert genotypes.ruled_out.tolist() == [[255, 255, 255, 240, 0]]
