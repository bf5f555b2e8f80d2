import pandas as pd
import pytest

from qtlcli.config.schema import Data
from qtlcli.io.families.pedigree import read_people
from tests.support import ROOT, table

CLEAN = "id,env,height\nÉlan,a,1.5\n007,a,2.25\n7,a,1003.5\nÉlan,b,2.5\n007,b,NA\n7,b,1004.5\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def values(qtlcli, tmp_path):
    def read(content, *flags, code=0):
        (tmp_path / "p.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
        result = qtlcli("discretize", "--phenotypes", tmp_path / "p.txt", "--set=ranks=2", *flags, code=code)
        return result.stderr if code else table(result).set_index("id")["value"].to_dict()

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace("1003", "1.003").encode("cp1252"),
        CLEAN.replace("1003.5", '"1,003.5"').encode("utf-8-sig"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "   "),
        CLEAN.replace("Élan,b", "E\u0301lan,B"),
        CLEAN.replace("id,env", "Genotype,Environment").replace("NA", "-999"),
        "Trial of 2024,,\n,,\n\n" + CLEAN.replace("\n007,b", "\n,,\n007,b") + ",,\n",
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace("height\n", "height\n,,cm\n") + "Mean,,336\nLSD,,2\n",
        CLEAN.replace("env", "Location"),
        CLEAN.replace("env", "year,site").replace(",a,", ",2024,x,").replace(",b,", ",2024,y,"),
        CLEAN.replace("height", "trait,value").replace(",a,", ",a,height,").replace(",b,", ",b,height,"),
        CLEAN.replace("\n", ",\n"),
        "".join(f'"{n or ""}",{line}\n' for n, line in enumerate(CLEAN.splitlines())),
        "<Phenotype>\ntaxa\tfactor\tdata\n" + CLEAN.replace(",", "\t"),
    ],
)
def test_files_as_people_save_them(values, content):
    assert values(content) == {"Élan": 2, "007": 2.75, "7": 1004}


def test_a_spreadsheet_with_a_title(qtlcli, tmp_path):
    with pd.ExcelWriter(tmp_path / "p.xlsx") as book:
        pd.DataFrame({"line": [7, 8, "009"], "y": [1.25, None, 3]}).to_excel(book, index=False, startrow=2, startcol=1)
        book.sheets["Sheet1"]["A1"] = "Field trial"
    read = table(qtlcli("discretize", "--phenotypes", tmp_path / "p.xlsx", "--set=ranks=2"))
    assert read.set_index("id")["value"].to_dict() == {"7": 1.25, "009": 3}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,y\na,1\nb,tall\nc,3\n", "line 3, column 'y': 'tall' is not a number"),
        ("id,y\na,1\nb,inf\nc,3\n", "'inf' is not a number"),
        ("id;y\na;1,234\nb;2,500\nc;3\n", "data.decimal=comma"),
        ("id,y,z\na,1,2\nb,2\nc,3,4\n", "line 3: 2 cells"),
        ("id,y\na,1\n,2\nc,3\n", "line 3, column 'id': empty"),
        ("id,y,y\na,1,2\nb,2,3\n", "more than one column is called y"),
        ("id,y\n", "no rows"),
        ("id,y\nz,-9\n" + "".join(f"L{n},{n}\n" for n in range(30)), "data.missing=-9"),
        ("id,y\na,1\nb,1\n", "1 distinct value"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not text"),
    ],
)
def test_bad_tables_name_the_place(values, content, message):
    assert message in values(content, code=2)


def test_default_traits_leave_out_every_other_role(qtlcli, tmp_path):
    rows = "".join(f"{n},L{n},{n // 2},0,0,{n % 2 + 1},{n},{n * n},fine,{n % 3},{n + 0.5}\n" for n in range(12))
    (tmp_path / "p.csv").write_text("plot,id,family,father,mother,sex,Block,age,note,pen,y\n" + rows)
    flags = ["--covariate=age", "--set=cv.group=pen"]
    assert set(table(qtlcli("discretize", "--phenotypes", tmp_path / "p.csv", *flags))["trait"]) == {"y"}


def test_a_covariate_that_varies_within_lines_is_fitted_with_them(values):
    content = "id,block,y\na,1,1\na,2,11\nb,1,2\nb,2,12\nc,2,13\n"
    assert values(content, "--covariate=block") == {"a": 7, "b": 8, "c": 9}


def test_ids_join_by_name_with_near_matches_and_aliases(qtlcli, cross, tmp_path):
    calls = pd.read_csv(cross / "genotypes.csv", index_col=0).iloc[::-1]
    calls.set_axis(calls.index + ":lane5").to_csv(tmp_path / "g.csv")
    flags = ["-c", cross / "config.yaml", "--genotypes", tmp_path / "g.csv"]
    assert "nearly match: 'L01:lane5' and 'L01'" in qtlcli("check", *flags, code=2).stderr
    (tmp_path / "a.csv").write_text("".join(f"{name}:lane5,{name}\n" for name in calls.index))
    assert "Joined: 80 lines" in qtlcli("check", *flags, "--aliases", tmp_path / "a.csv").stdout
    calls.set_axis(calls.index.str.lower()).to_csv(tmp_path / "g.csv")
    assert "Joined: 80 lines" in qtlcli("check", *flags).stdout


def test_one_id_in_two_families_is_two_lines(values):
    assert values("family,id,y\nA,1,1\nB,1,5\nB,1,7\n") == {"A_1": 1, "B_1": 6}


def test_check_shows_a_pedigree(qtlcli):
    assert "of whom 240 are founders" in qtlcli("check", "-c", ROOT / "configs/families.yaml").stdout


def test_a_table_of_measurements_is_spread_into_traits(qtlcli, cross, tmp_path):
    first = qtlcli("discretize", "--phenotypes", cross / "phenotypes.csv").stdout
    (tmp_path / "long.csv").write_text(first)
    assert qtlcli("discretize", "--phenotypes", tmp_path / "long.csv").stdout == first


def test_a_slip_in_a_covariate_is_refused_and_an_outlier_named(qtlcli, values, tmp_path):
    rows = "".join(f"L{n},{n},{n + plot}\n" for n in range(20) for plot in range(2))
    assert "line 42, column 'age': differs from line 2" in values(
        f"id,age,y\n{rows}L0,1,3\n", "--covariate=age", code=2
    )
    (tmp_path / "p.csv").write_text(f"id,age,y\n{rows}L0,0,613\n")
    assert "line 42, column 'y': 613 is far" in qtlcli("check", "--phenotypes", tmp_path / "p.csv").stdout


@pytest.mark.parametrize(
    ("written", "read"),
    [("1.0 2.0 Check", "1 2 Check"), ("1.0 1.1 2.0", "1.0 1.1 2.0"), ("1.0 1 2.0", "1.0 1 2.0")],
)
def test_ids_written_as_floats_are_whole_numbers_unless_the_point_tells_them_apart(values, written, read):
    rows = "".join(f"{name},{height}\n" for height, name in enumerate(written.split(), 20))
    assert values("id,height\n" + rows) == dict(zip(read.split(), (20, 21, 22)))


def test_a_pedigree_written_as_floats_is_the_same_pedigree(save):
    rows = [(1, 1, 0, 0), (1, 2, 0, 0), (1, 3, 1, 2), (1, 4, 1, 2), (2, 5, 0, 0), (2, 6, 0, 0), (2, 7, 5, 6)]
    text = "family,id,father,mother\n" + "".join("{}.0,{}.0,{}.0,{}.0\n".format(*row) for row in rows)
    people = read_people(save(text), Data()).pedigree.people
    assert people == [tuple(str(cell or "") for cell in row) for row in rows]
