"""Which column holds the ids, and the layouts of other programs' exports."""

import pandas as pd
import pytest

from qtlcli.config.schema import Data
from qtlcli.errors import InputError
from qtlcli.io.tables.phenotypes import read_phenotypes
from tests.reading.tables import LINES, NUMBERED, understood
from tests.support import table as printed


def trial(header, row):
    return header + "\n" + "".join(row.format(n=n + 1, line=n % 30, year=2013 + n // 30) + "\n" for n in range(60))


@pytest.mark.parametrize(
    ("header", "row"),
    [("year,strain,y", "{year},L{line},1.5"), ("y,strain", "1.5,L{line}"), (",strain,y", "{n},L{line},1.5")],
)
def test_the_only_column_that_could_be_the_ids_is_taken(read, header, row):
    assert read(trial(header, row)) == {"id": LINES * 2, "y": [1.5] * 60}


@pytest.mark.parametrize(
    ("header", "row"), [("Yr,strain,y", "{year},L{line},1.5"), ("county,strain,y", "c{year},L{line},1.5")]
)
def test_ids_in_doubt_are_asked_for_or_confirmed(read, header, row):
    with pytest.raises(InputError, match=r"data\.id=COLUMN"):
        read(trial(header, row))
    assert read(trial(header, row), id="strain")["id"] == read(trial(header, row), LINES)["id"] == LINES * 2


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        (",y", "{n},1.5", "row numbers are not joined"),
        ("Obs,y", "{n},1.5", "row numbers are not joined"),
        ("plot,y", "{n},1.5", "data.id=COLUMN"),
        ("id,line,y", "{n},{line},1.5", "both 'id' and 'line' match"),
    ],
)
def test_row_numbers_are_not_joined(read, header, row, message):
    with pytest.raises(InputError, match=message):
        read(trial(header, row), NUMBERED)


def test_row_numbers_do_not_stand_in_for_ids_that_fail_to_match(read):
    assert read(trial(",line,y", "{n},L{line},1.5"), NUMBERED)["id"] == LINES * 2


@pytest.mark.parametrize(
    ("rows", "known", "ids"),
    [
        ("A,a A,b A,Morex B,c B,d B,Morex", "", "a b Morex c d Morex"),
        ("A,a A,P A,Q B,c B,P B,Q", "a c", "a P Q c P Q"),
        ("A,1 A,2 B,1 B,2", "", "A_1 A_2 B_1 B_2"),
        ("A,1 A,2 B,1 B,2", "1 2", "A_1 A_2 B_1 B_2"),
        ("A,1 A,2 A,3 A,4 A,5 B,1", "", "A_1 A_2 A_3 A_4 A_5 B_1"),
        ("A,1 A,2 A,3 B,3 B,4 B,5", "A_1 B_3", "A_1 A_2 A_3 B_3 B_4 B_5"),
        ("A,1 A,CHECK B,1 B,CHECK", "", "A_1 CHECK B_1 CHECK"),
        ("A,1 A,Morex B,1 B,Morex", "A_1 B_1 Morex", "A_1 Morex B_1 Morex"),
    ],
)
def test_a_check_is_one_line_and_numbers_within_families_are_not(read, rows, known, ids):
    assert read("family,id\n" + rows.replace(" ", "\n"), known.split())["id"] == ids.split()


@pytest.mark.parametrize(
    "content",
    [
        "y,2.5,2.5,\nid,1,2,3\n",
        "sex,F,M,F\ny,2.5,2.5,-\nID,1,2,3\n",
        "id,1,2,3\ny,2.5,2.5,NA\nsex,0,1,0\n",
        "trait,1,2,3\ny,2.5,2.5,NA\n",
        "y,2.5,2.5,\nnote,,x,\nid,1,2,3\n",
    ],
)
def test_traits_in_rows(read, content):
    assert read(content) == {"id": ["1", "2", "3"], "y": [2.5, 2.5, None]}


def test_the_genotypes_show_that_traits_are_in_rows(qtlcli, save):
    genotypes = save("id,,,a,b,c\nm1,1,0,A,B,A\nm2,1,5,A,B,B\n", "g.csv")
    files = ["--genotypes", genotypes, "--phenotypes", save("id,c,b,a\ny,3.5,2.5,1.5\n")]
    values = printed(qtlcli("discretize", *files, "--set=ranks=2")).set_index("id")["value"]
    assert values.to_dict() == {"a": 1.5, "b": 2.5, "c": 3.5}


def test_a_breedbase_export(save):
    about = {"studyYear": 2024, "programDbId": 134, "studyDbId": 7, "studyName": "AYT", "plotWidth": 1.5}
    about |= {"fieldSize": 2, "locationDbId": 23, "locationName": "Ibadan", "germplasmDbId": [41, 42]}
    about |= {"germplasmName": ["TMS1", "TMS2"], "observationUnitDbId": [1, 2], "replicate": 1, "blockNumber": 1}
    about |= {"rowNumber": [1, 2], "colNumber": 1, "plantNumber": 1, "plantedSeedlotCurrentCount": 9}
    traits = {"root weight|CO_334:0000012": [10, 12.5], "plot length|CO_334:0000999": [3, 4]}
    top = '"Date of Download:","2024-05-01"\n"Search parameters:","Trial: 7"\n\n'
    path = save(top + pd.DataFrame(about | traits | {"notes": ""}).to_csv(index=False, quoting=1))
    assert understood(path, Data()) == {"id": ["TMS1", "TMS2"]} | traits
    assert {"studyYear", "locationName", "blockNumber", "rowNumber"} <= set(read_phenotypes(path, Data()).not_traits)


def test_field_book_exports(qtlcli, read, save):
    content = "plot_id,Location,accession_name,trait,value,timestamp,person,location,number\n" + "".join(
        f"{plot},{site},{line},y,{value},2024-07-01 09:00:0{plot},Ana,{gps},1\n"
        for plot, (site, line, value, gps) in enumerate(
            [("x", "a", 1, "39.11;-96.21"), ("x", "b", 3, ""), ("z", "a", 11, "39.11;-96.21")]
        )
    )
    values = printed(qtlcli("discretize", "--phenotypes", save(content), "--set=ranks=2")).set_index("id")["value"]
    assert values.to_dict() == pytest.approx({"a": 6, "b": 8}, abs=0.3)
    wide = "plot_id,tray_row,seed_id,name,lipid\n1,1,501,a,4\n2,1,502,b,5\n"
    assert read(wide) == {"id": ["a", "b"], "lipid": [4, 5]}


def test_a_gps_fix_is_no_location_but_a_site_s_coordinates_are(save):
    fixes = "accession,trait,value,location\na,y,1,39.11;-96.21\na,y,2,39.12;-96.22\nb,y,3,\n"
    assert read_phenotypes(save(fixes), Data()).find("location") is None
    assert read_phenotypes(save(trial("id,location,y", "L{line},39.{year};-96.2,1")), Data()).find("location")
