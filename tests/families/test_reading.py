"""Pedigrees, labels, features and MERLIN's files, as people write them."""

import numpy as np
import pytest

from qtlcli.config.families import Adtree
from qtlcli.config.schema import Data
from qtlcli.errors import InputError
from qtlcli.io.families.merlin import read_frequencies
from qtlcli.io.families.pedigree import read_people
from qtlcli.io.families.study import read_study
from qtlcli.io.families.symptoms import read_features, read_labels
from qtlcli.io.families.traits import Columns, TraitChoice, read_covariates, read_traits

NAN = np.nan


def people_in(tmp_path, *lines):
    (tmp_path / "people.csv").write_text("\n".join(lines))
    return read_people(str(tmp_path / "people.csv"), Data())


def labels_of(tmp_path, cells, affected=None):
    people = people_in(tmp_path, "id,status", *(f"p{row},{cell}" for row, cell in enumerate(cells.split(","))))
    return read_labels(people.table, "status", affected)


@pytest.mark.parametrize(
    ("cells", "affected"),
    [
        *((cells, None) for cells in ("1,0,", "+1,-1,NA", "1,-1,0", "2,1,0", "2,1,-9", "1.0,0.0,.", "+,-,")),
        *((cells, None) for cells in ("Yes,no,?", "affected,Unaffected,unknown", "TRUE,FALSE,NA", "case,control,")),
        ("ill,well,", "Ill"),
        ("1,2,0", "1"),
    ],
)
def test_labels(tmp_path, cells, affected):
    np.testing.assert_equal(labels_of(tmp_path, cells, affected), [1, 0, NAN])


@pytest.mark.parametrize(
    ("cells", "affected", "message"),
    [
        ("ill,well", None, "--affected"),
        ("0,2", None, "--affected"),
        ("yes,no,maybe", None, "'maybe'"),
        ("ill,well,wel", "ill", "'wel'"),
        ("ill,well", "sick", "none is the affected value"),
        ("1,1", None, "both affected and unaffected"),
    ],
)
def test_doubtful_labels_are_refused(tmp_path, cells, affected, message):
    with pytest.raises(InputError, match=message):
        labels_of(tmp_path, cells, affected)


def test_features_are_read_by_kind_and_never_from_the_pedigree(tmp_path):
    people = people_in(
        tmp_path,
        "FID,IID,PAT,MAT,Sex,pop,status,cough,age,eyes,same",
        "1,3,1,2,0,u,1,y,,Blue,7",
        "1,1,0,0,1,u,0,Yes,41.5,blue,7",
        "1,2,0,0,2,u,0,no,39,green,7",
    )
    features = read_features(people, "status", Adtree())
    assert {feature.name: feature.levels for feature in features} == {
        "Sex": ("1", "2"),
        "cough": ("no", "yes"),
        "age": (),
        "eyes": ("blue", "green"),
    }
    np.testing.assert_equal([f.values for f in features], [[0, 1, NAN], [1, 0, 1], [41.5, 39, NAN], [0, 1, 0]])


@pytest.mark.parametrize("header", ["family,id,father,mother", "FID,IID,PID,MID", "famid,id,fid,mid"])
@pytest.mark.parametrize(("none", "parents"), [("0", "1,Eve"), ("", "1.0,eve"), ("NA", "1,Eve"), ("-9", "1,Eve")])
def test_parents_as_programs_write_them(tmp_path, header, none, parents):
    people = people_in(tmp_path, header, f"F,1,{none},{none}", f"F,Eve,{none},{none}", f"F,3,{parents}")
    assert people.pedigree.people == [("F", "1", "", ""), ("F", "3", "1", "Eve"), ("F", "Eve", "", "")]
    assert people.measurements == []


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["F,a,b,0", "F,b,c,0", "F,c,a,0"], "person '[abc]' of family 'F' is their own ancestor"),
        (["F,a,a,m"], "person 'a' of family 'F' is their own ancestor"),
        (["F,a,0,0", "G,a,0,0", "G,a,0,0"], "lines 3 and 4: person 'a' of family 'G' appears twice"),
        (["F,a,x,y", "F,b,z,x"], "person 'x' of family 'F' is a father on line 2 and a mother on line 3"),
        (["F,a,x,x"], "person 'x' of family 'F' is a father on line 2 and a mother on line 2"),
        (["F,,0,0"], "line 2, column 'id': the id is empty"),
    ],
)
def test_impossible_pedigrees_exit_2(qtlcli, tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        people_in(tmp_path, "family,id,father,mother", *rows)
    qtlcli("adtree-score", "--phenotypes", tmp_path / "people.csv", "-o", tmp_path / "out", code=2)
    assert not (tmp_path / "out").exists()


MERLIN_FILES = {
    "dat": "A ill\nS2 unused\nT height\nM snp\nM repeat\nE\n",
    "ped": "f/1 2 0 0 F 0 a b x C/C 0/0\nf/1 1 0 0 M 2 a b 1.5 A/ C 102 98\nf/1 3 1 2 M 1 a b -2 A 0 110/98\nend\n",
    "map": "CHROMOSOME MARKER POSITION\n1 repeat 9\n1 snp 2.5\n",
    "freq": "M snp\nF 0.3\nF 0.7\nM repeat\nA 98 0.5\nA 102 0.2\nA 106 0.2\nA 110 0.1\n",
}


def merlin_study(tmp_path, traits=(), **changes):
    for kind, text in (MERLIN_FILES | changes).items():
        (tmp_path / kind).write_text(text)
    study = read_study(Data(traits=traits, **{kind: str(tmp_path / kind) for kind in MERLIN_FILES}))
    return study, read_frequencies(str(tmp_path / "freq"), study.alleles)


def values_of(study):
    return {name: own.values for name, own in study.traits.items()}


def test_merlin_files(tmp_path):
    study, frequencies = merlin_study(tmp_path)
    np.testing.assert_equal(values_of(study), {"ill": [2, NAN, 1], "height": [1.5, NAN, -2]})
    assert [own.affected for own in study.traits.values()] == [2, None] and study.sex.tolist() == [1, 2, 1]
    assert list(merlin_study(tmp_path, ("ill",))[0].traits) == ["ill"]
    assert study.alleles.labels.tolist() == [["", "A", "C", ""], ["", "98", "102", "110"]]
    assert study.alleles.calls.tolist() == [[[1, 2], [2, 2], [0, 0]], [[2, 1], [0, 0], [3, 1]]]
    assert study.alleles.map.position.tolist() == [2.5, 9]
    np.testing.assert_allclose(frequencies, [[0, 0.3, 0.7, 0], [0, 0.5, 0.2, 0.1]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ped": "1 1 0 0 1 2 a b 1.5 A/C\n"}, "line 1: 11 fields, where .* calls for 13"),
        ({"ped": "1 1 0 0 1 2 a b tall A/C 1/1\n"}, "line 1, column 'height': 'tall' is not a number"),
        ({"ped": "1 1 0 0 1 3 a b 1.5 A/C 1/1\n"}, "line 1, column 'ill': 3 is no affection status"),
        ({"ped": ""}, "is empty"),
        ({"dat": "3 0 0 5\n"}, "line 1: expected M, T, A, C or S"),
        ({"freq": "M snp\nF 30 70\n"}, "line 2: expected"),
        ({"freq": "M snp\nF 0.3 0.3\n"}, "add up to 0.6"),
        ({"freq": "M repeat\nF 0.3 0.7\n"}, "no frequency above 0 for the allele '98'"),
    ],
)
def test_bad_merlin_files(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        merlin_study(tmp_path, **changes)


@pytest.mark.parametrize(("parent", "allele"), [(".", "NA"), ("x", "-9"), ("NA", "000"), ("-9", "?")])
def test_merlins_spellings_of_nobody_and_of_no_allele(tmp_path, parent, allele):
    before = merlin_study(tmp_path)[0]
    ped = MERLIN_FILES["ped"].replace(" 0 0 ", f" {parent} {parent} ").replace("0/0", f"{allele}/{allele}")
    after = merlin_study(tmp_path, ped=ped.replace("C/C", "c/C").replace("/98", "/098"))[0]
    assert after.pedigree == before.pedigree and after.pedigree.founders.sum() == 2
    np.testing.assert_equal((after.alleles.calls, after.alleles.labels), (before.alleles.calls, before.alleles.labels))


@pytest.mark.parametrize(
    "header",
    [
        *("CHROMOSOME MARKER LOCATION", "CHR MARKER KOSAMBI", "chr marker_name haldane", "CHR MRK POS"),
        "CHR MARKER SEX_AVERAGED_POS FEMALE_POS MALE_POS",
    ],
)
def test_merlins_map_headers(tmp_path, header):
    by_sex = " 12 8" if "MALE" in header else ""
    where = merlin_study(tmp_path, map=f"{header}\n1 repeat 9{by_sex}\n1 snp 2.5{by_sex}\n")[0].alleles.map
    assert (where.position.tolist(), where.chromosome.tolist(), where.unit) == ([2.5, 9], ["1", "1"], "cM")


def test_a_zygosity_column_names_the_identical_twins(tmp_path):
    ped = "".join(f"f {name} a b 1 {code} 1/1\n" for name, code in enumerate(["MZ", "1", "2", "2", "3", "0", "3"]))
    assert merlin_study(tmp_path, dat="Z twin\nM snp\n", ped=ped)[0].twins == [(0, 1), (4, 6)]


def columns_of(tmp_path, name, cells):
    people = people_in(tmp_path, f"id,{name}", *(f"p{row},{cell}" for row, cell in enumerate(cells.split(","))))
    return Columns(people.table, np.arange(len(people.population)), people.measurements)


@pytest.mark.parametrize(
    ("name", "cells", "choice", "values", "affected"),
    [
        *(("affected", "2,1,0,-9", TraitChoice(how), [2, 1, NAN, NAN], 2) for how in ("auto", "he", "score", "npl")),
        ("asthma", "2,1,0", TraitChoice(), [2, 1, NAN], 2),
        ("asthma", "2,2,0", TraitChoice(), [2, 2, NAN], 2),
        ("lesions", "2,1,0", TraitChoice("score"), [2, 1, 0], None),
        ("lesions", "3,1,0", TraitChoice(), [3, 1, 0], None),
        ("cough", "1,0,NA", TraitChoice(), [1, 0, NAN], 1),
        ("status", "Yes,no,unknown", TraitChoice(), [1, 0, NAN], 1),
        ("status", "case,case,", TraitChoice(), [1, 1, NAN], 1),
        ("status", "ill,well,", TraitChoice(affected="Ill"), [1, 0, NAN], 1),
        ("type", "1,2,0", TraitChoice(label="type", label_affected="1"), [1, 2, NAN], 1),
    ],
)
def test_kinds_of_trait(tmp_path, name, cells, choice, values, affected):
    trait = read_traits(columns_of(tmp_path, name, cells), Data(), choice)[name]
    np.testing.assert_equal((trait.values, trait.affected), (values, affected))


@pytest.mark.parametrize("code", ["-9", "-99", "9999"])
def test_a_code_for_missing_is_no_measurement(tmp_path, code):
    columns = columns_of(tmp_path, "hdl", ",".join([*(f"1.{n}" for n in range(30)), code]))
    with pytest.raises(InputError, match=f"{code} among values"):
        read_traits(columns, Data(), TraitChoice())
    with pytest.raises(InputError, match=f"{code} among values"):
        read_covariates([columns], Data(covariates=("hdl",)), 31)


def test_a_clinical_table_needs_no_ids_and_a_measurement_is_no_family(tmp_path):
    rows = ["148,0.585,no,Yes", "116,0.907,yes,Yes", "106,0.117,no,No", "148,0.5,no,No"]
    (tmp_path / "p.csv").write_text("\n".join(["glucose,ped,family,type", *rows]))
    people = read_people(str(tmp_path / "p.csv"), Data(), needs_ids=False)
    assert [person[:2] for person in people.pedigree.people] == [("", "1"), ("", "2"), ("", "3"), ("", "4")]
    assert [feature.name for feature in read_features(people, "type", Adtree())] == ["glucose", "ped", "family"]


@pytest.mark.parametrize(("header", "ids"), [("patient", "7,3,5"), ("who", "c,a,b"), ("visit", "1,2,5"), ("", "1,2,3")])
def test_a_first_column_of_ids_is_kept_under_any_name(tmp_path, header, ids):
    (tmp_path / "p.csv").write_text("\n".join([f"{header},age,type", *(f"{name},40,no" for name in ids.split(","))]))
    people = read_people(str(tmp_path / "p.csv"), Data(), needs_ids=False)
    assert {person.id for person in people.pedigree.people} == {*ids.split(",")} and people.measurements == [
        "age",
        "type",
    ]
