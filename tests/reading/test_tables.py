"""Each kind of table that could be misread: its right values, or a refusal whose advice works."""

import os
import re
import shlex
import threading

import numpy as np
import pandas as pd
import pytest

from qtlcli.config.load import load_settings
from qtlcli.config.schema import Data
from qtlcli.errors import InputError
from qtlcli.io.families.pedigree import read_people
from qtlcli.io.tables.frame import Frame
from qtlcli.io.tables.phenotypes import read_phenotypes
from qtlcli.io.tables.table import read_table
from qtlcli.io.tables.text import read_lines
from tests.reading.tables import LINES, NUMBERED, understood


def column(*cells):
    return "id;y\n" + "".join(f"L{n};{cell}\n" for n, cell in enumerate(cells))


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(book, sheet_name=name, index=False, header=False)
    return str(path)


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["5,1234", "0,9876", "12,5", "3,14159"], None, [5.1234, 0.9876, 12.5, 3.14159]),
        (["5,1234", "3,14159"], "comma", [5.1234, 3.14159]),
        (["1.234", "1.25"], "comma", [1.234, 1.25]),
        (["1,234", "1,25"], "point", [1.234, 1.25]),
        (["1.234", "2,5"], None, [1234, 2.5]),
        (["1.234", "2"], None, [1.234, 2]),
        (["1.020", "870"], "comma", [1020, 870]),
        (["1.020", "870"], "point", [1.02, 870]),
        (["1,234,567", "1,234"], None, [1234567, 1234]),
        (["1 234,5", "\u22122,5e-1", "-999,00", "ND"], None, [1234.5, -0.25, None, None]),
    ],
)
def test_a_column_has_one_decimal_mark(read, cells, decimal, expected):
    assert read(column(*cells), decimal=decimal)["y"] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (column("1.5", "2,5"), "line 3, column 'y': '2,5' needs a decimal comma"),
        (column("1.020", "870", "950"), "data.decimal=comma"),
        ("plot;id;y\n1.1;a;1,234\n1.2;b;2,345\n", "data.decimal=comma"),
        ("id,y\na,1,5\nb,2,25\n", "3 cells where the header has 2"),
        ("id y\nLine 1 5.5\nLine 2 6.5\n", "3 cells where the header has 2"),
        ('id,note,y\na,"tall,1\nb,x,2\n', "line 2: a quote opens here"),
        ('id,note,y\na,"tall,1\nb,x,2\nc,"short,3\n', "line 2: a quote opens here"),
        ('id,note,y\na,x,1\nb,",2\nc,",3\n', "line 3: a quote opens here"),
        ('id,note,y\na,"two\nlines",1\nb,x,tall\nc,x,2\n', "line 4, column 'y'"),
        ("0 a 5.5\n0 b 6.1\n0 c 7.2\n", "FID IID"),
        ("a,5\nb,6\nc,7\n", "Add a header row"),
        ("L1,NA,2\nL2,3,4\nL3,4,5\n", "Add a header row"),
        ("1 1 0 0 2\n1 2 0 0 1\n1 3 1 2 2\n", "Add a header row"),
        ("Steptoe,MN,2013,5.5\nMorex,MN,2013,6.5\n", "Add a header row"),
        ("id,height,,yield,\n,2021,2022,2021,2022\na,80,90,5,6\nb,81,91,6,7\n", "two-row header"),
        ("id,height,height\n,2021,2022\na,80,90\nb,81,91\n", "such as 'height 2022'"),
        ("id,north,,south,\nid,ht,yld,ht,yld\na,80,90,5,6\nb,81,91,6,7\n", "such as 'north yld'"),
        (",2021,,2022,\nid,ht,yld,ht,yld\na,80,90,5,6\nb,81,91,6,7\n", "two-row header"),
        (",2021,2022\nid,ht,ht\na,80,90\nb,81,91\n", "such as '2021 ht'"),
        ("L1,check,5.5\nL2,check,6.5\n", "Add a header row"),
        (column("(1.5)", "(2.5)", "3"), "'(1.5)' is not a number"),
        ("id,trait,value\na,y,1\nb,,2\n", "line 3, column 'trait': empty"),
        ("y,1.5,tall,3.5\nid,a,b,c\n", "line 1, cell 3: 'tall'"),
    ],
)
def test_doubtful_tables_are_refused(read, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content)


@pytest.mark.parametrize("header", ["strain,2021,2022", "id,0.5,1.5", ",7,14"])
def test_numbers_may_head_traits(read, header):
    first, second = header.split(",")[1:]
    assert read(f"{header}\nL1,1,2\nL2,3,4\n") == {"id": ["L1", "L2"], first: [1, 3], second: [2, 4]}


def test_quoted_line_breaks_stay_in_their_cells(read):
    content = 'id,"yield\n(t/ha)",note\na,1.5,"said ""so"",\n\nthen left"\nb,2.5,12" tall\n'
    assert read(content) == {"id": ["a", "b"], "yield (t/ha)": [1.5, 2.5]}
    assert read('id;note;y\n"a;,b";"two\nlines";1,5\n') == {"id": ["a;,b"], "y": [1.5]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("before", [0, 8191, (1 << 20) - 2, 3 << 20])
def test_an_accent_is_read_wherever_it_falls(save, encoding, before):
    text = "x" * before + "Açaí €"
    assert list(read_lines(save(text.encode(encoding)))) == [(1, text)]


def test_one_very_long_cell(read):
    assert read(f'id,note,y\na,"{"1" * 300_000},",1\nb,,2\n') == {"id": ["a", "b"], "y": [1, 2]}


def test_nd_is_a_label_only_among_labels(save):
    path = save("id,site,y,sick,sex\na,MN,1,yes,M\nb,ND,ND,ND,ND\nc,NA,3,no,F\n")
    table = read_phenotypes(path, Data())
    assert [table.labels(name)[1:] for name in table.columns][1:] == [["ND", ""], ["", "3"], ["", "no"], ["", "F"]]
    assert read_phenotypes(path, Data(missing=("ND",), not_missing=("NA",))).labels("site") == ["MN", "", "NA"]


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("location,id,y\nIA,a,1\nSD,a,2\nSD,b,3\n", "a a b"),
        ("tillage,id,y\nfull,a,1\nminimum,b,3\n", "a b"),
        ("id,y\na,1\nb,2\nSD,3\n", "a b SD"),
        ("id,y\nMax,1\nb,2\nMean,1.5\nCV (%),3\nLSD (0.05),1\n", "Max b"),
        ("site,id,y\nx,a,1\nx,Mean,1\ny,a,2\ny,Mean,2\n", "a a"),
        ("plot,id,y\n1,a,1\n2,b,2\nMean,,1.5\nSD,,0.7\n", "a b"),
        ("id,y\nLSD1,1\nLSD5,2\nLSD10,3\n", "LSD1 LSD5 LSD10"),
        ("site,id,y\nx,1,1\nx,2,2\nMean,1.5,1.5\nLSD 5%,0.5,1\n", "1 2"),
        ("id,rep,y\na,1,1\nb,1,2\nSD,,0.7\n", "a b"),
        ("id,height,ear,score\n,cm,cm,1-5\na,100,50,1\nb,101,51,2\nc,102,52,3\n", "a b c"),
        ("id,rust,blight\n,1-5,1-5\na,1,1\nb,2,2\nc,1,2\n", "a b c"),
        ("plot,id,y\n#,units,t/ha\n1,a,1\n2,b,2\n", "a b"),
    ],
)
def test_only_units_and_totals_are_passed_over(read, content, ids):
    assert read(content)["id"] == ids.split()


@pytest.mark.parametrize("code", ["-100", "-9", "-99.0", "-99.9", "-1", "-777", "-50", "9999"])
def test_a_code_for_missing_is_refused_with_advice_that_works(save, code):
    path = save(column(code, code, "-1234", *range(100, 130)))
    with pytest.raises(InputError, match="line 2, column 'y'") as refusal:
        understood(path, Data(missing=("-1234",)))
    as_missing, as_measured = (
        shlex.split(pair)[0] for pair in re.findall(r"--set (.*?)[;.](?: |$)", str(refusal.value))
    )
    assert understood(path, load_settings(pairs=[as_missing]).data)["y"][:4] == [None, None, None, 100]
    assert understood(path, load_settings(pairs=["data.missing=-1234", as_measured]).data)["y"][0] == float(code)


@pytest.mark.parametrize(
    "values", [[-1, 0, 1, 2, 3] * 6, [-1, 1] * 15, range(-9, 21), range(70, 100), [1, 2, 3, 9] * 8]
)
def test_measurements_that_look_like_codes_are_kept(read, values):
    assert read(column(*values))["y"] == list(values)


@pytest.mark.parametrize("decimal", [None, "comma", "point"])
def test_a_workbook_s_numbers_have_no_decimal_mark(tmp_path, decimal):
    rows = [["id", "y", "z"], [7, 4.935, 1.234], [1.001, 1.234, "2,5"], ["009", "#DIV/0!", "1.234"]]
    read = understood(workbook(tmp_path / "p.xlsx", one=rows), Data(decimal=decimal))
    assert read == {"id": ["7", "1.001", "009"], "y": [4.935, 1.234, None], "z": [1.234, 2.5, 1234]}


def test_each_input_names_its_sheet(qtlcli, tmp_path):
    path = workbook(
        tmp_path / "t.xlsx",
        geno=[["id", "m1", "m2"], ["a", "A", "B"], ["b", "B", "A"]],
        pheno=[["id", "y"], ["a", 0.5], ["b", 1.5]],
        Map=[["marker", "chr", "cM"], ["m1", 1, 0], ["m2", 1, 5.125]],
    )
    assert understood(path, Data(sheet="pheno")) == {"id": ["a", "b"], "y": [0.5, 1.5]}
    files = ["check", "--genotypes", path, "--phenotypes", path, "--set=data.sheet=pheno"]
    assert "data.genotypes_sheet=NAME" in qtlcli(*files, code=2).stderr
    assert "Did you mean 'geno'" in qtlcli(*files, "--set=data.genotypes_sheet=genos", code=2).stderr
    shown = qtlcli(*files, "--set=data.genotypes_sheet=geno", "--map", path, "--set=data.map_sheet=map").stdout
    assert "Joined: 2 lines" in shown and "Map: 2 markers" in shown


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (pd.DataFrame({"id": [7.0, 8.0], "y": [1.234, np.nan]}), {"id": ["7", "8"], "y": [1.234, None]}),
        (pd.DataFrame({0: [0.1 + 0.2, 1e-300]}, ["a\nb", 'c"']), {"id": ["a b", 'c"'], "0": [0.1 + 0.2, 1e-300]}),
        (pd.DataFrame({"y": pd.array([1, None])}, pd.Index([4, 5], name="line")), {"id": ["4", "5"], "y": [1, None]}),
        (pd.DataFrame({("y", 2021): [1.5, 2]}, ["a", "b"]), {"id": ["a", "b"], "y 2021": [1.5, 2]}),
        (
            pd.DataFrame({"env": "x", "id": pd.Categorical(["a", "b"]), "y": [1, 2]}).set_index(["env", "id"]),
            {"id": ["a", "b"], "y": [1, 2]},
        ),
    ],
)
def test_a_dataframe_is_a_typed_sheet(frame, expected):
    assert understood(Frame.of(frame, "phenotypes"), Data(decimal="comma")) == expected


def test_labels_that_nearly_agree_get_a_warning(qtlcli, save):
    path = save("id,site,y\na,Ames,1\nb,Ames.,2\nA,\uff21mes,3\n")
    shown = qtlcli("check", "--phenotypes", path).stdout
    assert "'Ames.' is kept apart from 'Ames'" in shown and "'A' is kept apart from 'a'" in shown
    assert read_phenotypes(path, Data()).labels("site")[2] == "Ames"


def test_rows_may_end_in_any_number_of_empty_cells(read):
    assert read("id,y,\na,1\nb,2,,,,\nc,3,\n") == {"id": ["a", "b", "c"], "y": [1, 2, 3]}


def test_r_s_row_names_need_no_header(read):
    assert read('"id","y"\n"1","7",1.5\n"2","8",2\n') == {"id": ["7", "8"], "y": [1.5, 2]}


def test_a_trait_is_not_joined_to_numbered_lines(read):
    assert read("height,line\n" + "".join(f"{n % 9 + 9},L{n}\n" for n in range(30)), NUMBERED)["id"] == LINES


def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["id,y\na,1\nb,2\n"], daemon=True).start()
    options = Data()
    assert understood(str(pipe), options) == understood(str(pipe), options) == {"id": ["a", "b"], "y": [1, 2]}


def test_a_pedigree_loses_nobody(save):
    people = read_people(save(",name,father,mother\n1,a,ND,-99\n2,b,0,0\n3,c,a,b\n"), Data()).pedigree.people
    assert [tuple(person[1:]) for person in people] == [("a", "", ""), ("b", "", ""), ("c", "a", "b")]
    people = read_people(save("id,father,mother\n1.0,0,0\n2.0,0,0\n3.0,1,2\n"), Data()).pedigree.people
    assert people[2][1:] == ("3", "1", "2")
    with pytest.raises(InputError, match="Add a header row"):
        read_table(save("F1,a,0,0\nF1,b,0,0\nF1,c,a,b\n"), Data())


@pytest.mark.parametrize(
    ("name", "ids", "traits"),
    [
        ("soynam/plots.csv.gz", "id", "height maturity lodging yield protein oil seed_size"),
        ("field_trials/spats_wheatdata.csv", "geno", "yield"),
        ("field_trials/stroup_nin.csv", "gen", "yield"),
        ("formats/phenoCxR.csv", "id", "shoot znconc"),
        ("mice/phenotypes.csv", "id", "hdl bmi"),
    ],
)
def test_real_tables_agree_with_pandas(shared, name, ids, traits):
    path = shared / "real" / name
    expected = pd.read_csv(path, dtype={ids: str})
    read = understood(str(path), Data())
    assert read["id"] == expected[ids].tolist() and list(read)[1:] == traits.split()
    for trait in traits.split():
        np.testing.assert_allclose(np.array(read[trait], float), expected[trait], rtol=1e-13)
