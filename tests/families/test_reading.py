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


def test_merlin_files(tmp_path):
    study, frequencies = merlin_study(tmp_path)
    np.testing.assert_equal(study.traits, {"height": [1.5, NAN, -2]})
    np.testing.assert_equal(merlin_study(tmp_path, ("ill",))[0].traits, {"ill": [2, NAN, 1]})
    assert study.alleles.labels.tolist() == [["", "A", "C", ""], ["", "98", "102", "110"]]
    assert study.alleles.calls.tolist() == [[[1, 2], [2, 2], [0, 0]], [[2, 1], [0, 0], [3, 1]]]
    assert study.alleles.map.position.tolist() == [2.5, 9]
    np.testing.assert_allclose(frequencies, [[0, 0.3, 0.7, 0], [0, 0.5, 0.2, 0.1]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ped": "1 1 0 0 1 2 a b 1.5 A/C\n"}, "line 1: 11 fields, where .* calls for 13"),
        ({"ped": "1 1 0 0 1 2 a b tall A/C 1/1\n"}, "line 1, column 'height': 'tall' is not a number"),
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
