"""Tables of calls: their codings, their layouts, and the formats that are named but not read."""

import os
from threading import Thread

import numpy as np
import pandas as pd
import pytest

from qtlcli.config.schema import Data
from qtlcli.data.notes import unlogged
from qtlcli.errors import InputError
from qtlcli.io.genotypes.decode import Expected
from qtlcli.io.genotypes.read import embedded_phenotypes, read_genotypes
from qtlcli.io.tables.frame import Frame
from tests.reading.test_genotypes import random_calls
from tests.reading.writers import WRITERS


@pytest.fixture
def read(tmp_path):
    def read(text, name="g.csv", ids=(), expected=None, **options):
        (tmp_path / name).write_text(text)
        return read_genotypes(tmp_path / name, Data(**options), ids, expected)

    return read


def dosages(genotypes):
    """Markers x lines, with None for missing."""
    return [[None if call == 255 else call / 120 for call in row] for row in genotypes.calls.tolist()]


def by_lines(codes):
    """Six markers, at each of which line n has the nth code."""
    return "id,m1,m2,m3,m4,m5,m6\n" + "".join(f"s{n},{','.join([code] * 6)}\n" for n, code in enumerate(codes))


@pytest.mark.parametrize(
    ("codes", "coding", "alleles", "expected"),
    [
        ("SS,SB,BB", None, "S B", [0, 1, 2]),
        ("SS,SB,BS,BB", None, "B S", [2, 1, 1, 0]),
        ("BB,BR,RR", None, "B R", [0, 1, 2]),
        ("b/b,b/r,r/r", None, "B R", [0, 1, 2]),
        ("B,H,D", None, "B D", [0, 1, 2]),
        ("A,H,C", None, "A C", [0, 1, 2]),
        ("C,H,B", None, "B C", [2, 1, 0]),
        ("L,C", None, "C L", [2, 0]),
        ("R,S", None, "R S", [0, 2]),
        ("C,S", None, "C S", [0, 2]),
        ("HH,HM,MM", None, "H M", [0, 1, 2]),
        ("SS,SB", None, "S B", [0, 1]),
        ("D,H", None, "D other", [0, 1]),
        ("NN,ND,DD,-", None, "N D", [0, 1, 2, None]),
        ("BB,BN", None, "B N", [0, 1]),
        ("BB,BU,UU", None, "B U", [0, 1, 2]),
        ("SS,SB,BB,SY,BY", None, "S B", [0, 1, 2, 0, 2]),
        ("AA,AB,BB,AY,BY", None, "A B", [0, 1, 2, 0, 2]),
        ("A,H,B,C,D", None, "A B", [0, 1, 2, None, None]),
        ("AA,AB,BB,not AA", None, "A B", [0, 1, 2, None]),
        ("CC,CB,BB,not CC,not BB", None, "C B", [0, 1, 2, None, None]),
        ("A,H,N", None, "A B", [0, 1, None]),
        ("B,H,N", "B/H/N", "B N", [0, 1, 2]),
        ("NN,NA,AA", "NN/NA/AA", "N A", [0, 1, 2]),
        ("Col,het,LER", "Col/Het/Ler", "Col Ler", [0, 1, 2]),
        ("L,C", "L/C", "L C", [0, 2]),
        ("1,2,3,4,5", "1/2/3/4/5", "#1 #3", [0, 1, 2, None, None]),
        ("0,2.0,1", "0/2/1", "#0 #1", [0, 1, 2]),
    ],
)
def test_any_parents_letters(codes, coding, alleles, expected, read):
    genotypes = read(by_lines(codes.split(",")), coding=coding)
    assert (dosages(genotypes)[0], genotypes.alleles[0].tolist()) == (expected, alleles.split())


@pytest.mark.parametrize(
    ("codes", "advice"),
    [
        ("B,H,N", "data.coding=B/H/N or --set data.missing=N"),
        ("DD,NN", "data.coding=DD/ND/NN or --set data.missing=NN"),
        ("B,H,D,D,C", "data.coding=B/H/D/C/X or --set data.coding=A/H/B"),
        ("1,2,3,4", "four-way"),
        ("AC,BC,AD,BD", "four-way"),
        ("lm,ll,np,hk", "four-way"),
    ],
)
def test_doubtful_codes_are_refused_with_a_fix_that_works(codes, advice, read):
    text = by_lines(codes.split(","))
    with pytest.raises(InputError, match=advice):
        read(text)
    if advice != "four-way":
        assert {0, 2} <= set(dosages(read(text, coding=advice.split()[0].removeprefix("data.coding=")))[0])


def test_one_stray_letter_does_not_turn_a_parent_into_a_partial_call(read):
    with pytest.raises(InputError, match="unknown code 'A'"):
        read(by_lines([*"BHD" * 40, "A"]))


@pytest.mark.parametrize("slip", ["AA.", "AAB"])
def test_a_slip_of_the_hand_is_not_a_partial_or_polyploid_call(slip, read):
    with pytest.raises(InputError, match=f"unknown code '{slip}'"):
        read(by_lines(["AA", "AB", "BB"] * 2).replace("AB", slip, 1))


def test_a_chromosome_written_as_a_float_is_its_number(read):
    assert read("marker,chr,cM,a,b\nm1,1.0,0,A,B\nm2,1,5,B,A\n").map.chromosome.tolist() == ["1", "1"]


def test_new_lines_are_read_in_the_letters_of_the_training_file(read):
    def model(coding, alleles):
        return Expected(coding, {f"m{n}": alleles for n in range(1, 7)}, True)

    alone = read(by_lines(["D"]), expected=model("B/H/D", ("B", "D")))
    assert (dosages(alone)[0], alone.alleles[0].tolist()) == ([2], ["B", "D"])
    assert dosages(read(by_lines(["NN"]), expected=model("BB/BN/NN", ("B", "N"))))[0] == [2]
    with pytest.raises(InputError, match="look like B/H/D, but the model was fitted on A/H/B"):
        read(by_lines("BHD"), expected=model("A/H/B", ("A", "B")))


@pytest.mark.parametrize("column", ["pop", "Generation", "Sub-population", "cross_id", "year"])
def test_a_column_about_the_lines_is_no_marker(column, read):
    assert read(f"ind,{column},m1,m2\na,1,0,2\nb,1,2,1\nc,2,1,0\n").markers == ["m1", "m2"]
    with pytest.raises(InputError, match=f"'{column}' stands among the markers"):
        read(f"ind,m1,{column},m2\na,1,0,2\nb,1,2,1\nc,2,1,0\n")


def test_an_unknown_word_before_numbered_markers_gets_a_warning(read, caplog):
    read("id,tribe,m1,m2\na,1,0,2\nb,1,2,1\nc,2,1,0\n")
    assert "not named like the rest: tribe" in caplog.text


@pytest.mark.parametrize(
    ("text", "ids", "expected"),
    [
        ("probeset_id\ta.CEL\tb.CEL\nAX-1\tAA\tAB\nAX-2\tBB\tNoCall\n", ["a.CEL", "b.CEL"], [[0, 1], [2, None]]),
        ("probeset_id\ta\tb\nAX-1\t0\t1\nAX-2\t-2\t-1\n", ["a", "b"], [[0, 1], [None, None]]),
        (
            "probeset_id\ta.CEL_call_code\ta.CEL_confidence\tb.CEL_call_code\tFLD\nAX-1\tAA\t0.1\tBB\t7.5\n",
            ["a.CEL", "b.CEL"],
            [[0, 2]],
        ),
        ("Index\tName\ta.GType\ta.Score\tb.GType\n1\tm1\tAB\t0.9\tNC\n", ["a", "b"], [[1, None]]),
        ("[Header]\nGSGT Version\t2.0.4\n[Data]\n\ta\tb\nm1\tAA\tAB\nm2\tBB\t--\n", ["a", "b"], [[0, 1], [2, None]]),
        ("<Numeric>\n<Marker>\tm1\tm2\na\t1\t0\nb\t0.5\t1\n", ["a", "b"], [[2, 1], [0, 2]]),
        ("DNA \\ Assay,m1,m2\na,A:A,C:T\nb,G:G,Bad\nNTC,NTC,NTC\nNTC,NTC,NTC\n", ["a", "b"], [[0, 2], [1, None]]),
        ("DNA \\ Assay,m1\na,X:X\nblank,?\nb,Y:Y\nWater,X:Y\nw7,NTC\n", ["a", "b", "Water"], [[0, 2, 1]]),
        ("MarkerName,SampleName,SNPcall\nm1,a,A:A\nm1,b,A:G\nm2,b,T:T\n", ["a", "b"], [[0, 1], [None, 2]]),
        ("id marker dosage\na m1 0.5\nb  m1 2\n\n", ["a", "b"], [[0.5, 2]]),
        ('marker;line;genotype\nm1;"a;1";A\nm1;b;B\n', ["a;1", "b"], [[0, 2]]),
        (
            "*,*,,*,A1,B1\nAlleleID,SNP,Tag,RepAvg,a,b\n11|F|0-5:A>G,5:A>G,TGCAGA,1,1,2\n",
            ["a", "b"],
            [[2, 1]],
        ),
        (",*,,A1,B1\nAlleleID,SNP,RepAvg,a,b\n11|F|0-5:A>G,5:A>G,1,0,2\n", ["a", "b"], [[0, 1]]),
    ],
)
def test_layouts_from_instruments(text, ids, expected, read):
    genotypes = read(text)
    assert (genotypes.ids, dosages(genotypes)) == (ids, expected)


def test_clones_that_the_phenotypes_name_are_lines_and_not_dart_markers(read):
    genotypes = read("CloneID,m1,m2\na,0,1\nb,2,1\n", ids=["a", "b"])
    assert (genotypes.ids, dosages(genotypes)) == (["a", "b"], [[0, 2], [1, 1]])


def test_entry_numbers_do_not_displace_ids_that_match(read):
    assert read("id,entry,m1\n3,1,0\n1,2,1\n9,3,2\n", ids=["1", "2", "3"]).ids == ["3", "1", "9"]


def test_repeated_wells_must_agree(read, caplog):
    rows = ["a,A:G", "a,G:A", "b,A:A", "b,?", "c,G:G", "c,A:A", "d,Bad", "d,G:G"]
    assert dosages(read("SNPID,SubjectID,Call\n" + "".join(f"m1,{row}\n" for row in rows))) == [[1, 0, None, 2]]
    assert "1 call whose repeats disagree" in caplog.text


def test_a_final_report_gives_its_map_and_must_be_whole(read):
    above = "[Header]\nNum SNPs\t2\nNum Samples\t2\n[Data]\nSNP Name\tSample ID\tSample Name\tChr\tPosition\t"
    rows = ["m1\t1\ta\t3\t50\tA\tA", "m2\t1\ta\t0\t0\t-\t-", "m1\t2\tb\t3\t50\tA\tB", "m2\t2\tb\t0\t0\tB\tB"]
    lines = [above + "Allele1 - AB\tAllele2 - AB", *rows]
    genotypes = read("\n".join(lines), ids=["a", "b"])
    assert (genotypes.ids, dosages(genotypes)) == (["a", "b"], [[0, 1], [None, 2]])
    assert (genotypes.map.chromosome.tolist(), genotypes.map.position[0], genotypes.map.unit) == (["3", ""], 50, "bp")
    with pytest.raises(InputError, match="cut short"):
        read("\n".join(lines[:-1]))
    with pytest.raises(InputError, match="line 9: unknown code 'B/Q' for '2' at marker 'm2'"):
        read("\n".join(lines)[:-1] + "Q")


@pytest.mark.parametrize(
    ("name", "text", "advice"),
    [
        ("p.pgen", "", "plink2 --pfile .* --make-bed"),
        ("p.txt", "CHR\tSNP\t(C)M\tPOS\tCOUNTED\tALT\tf_a\n1\tm1\t0\t100\tG\tA\t2\n", "traw.*plink2 --make-bed"),
        ("pop.txt", "name = pop\npopt = DH\nnloc = 1\nnind = 5\n\nm1\n abbab\n", "JoinMap"),
        ("cp.csv", "marker,type,a,b\nm1,<lmxll>,lm,ll\n", "four-way"),
        ("mean.txt", "rs1, A, T, 0.02, 0.80, 1.50\nrs2, G, C, 0.98, 0.04, 1.00\n", "BIMBAM"),
        ("cross.raw", "data type f2 intercross\n2 1 0\n*m1 AH\n", "MapMaker"),
    ],
)
def test_formats_that_are_not_read_are_named(name, text, advice, read):
    with pytest.raises(InputError, match=advice):
        read(text, name)


def test_the_advice_for_bimbam_and_traw_works(read):
    assert dosages(read("marker, alt, ref, a, b\nrs1, A, T, 0.5, 2\nrs2, G, C, 1, 0\n")) == [[0.5, 2], [1, 0]]
    assert dosages(read("CHR\tSNP\tPOS\tALT\ta\tb\n1\tm1\t9000\tA\t2\t0\n1\tm2\t9900\tA\t1\t0\n")) == [[2, 0], [1, 0]]


@pytest.mark.parametrize("form", ["A/H/B", "R/qtl csv", "VCF", "final report"])
def test_a_pipe_is_read_once(form, tmp_path):
    path, pipe = WRITERS[form](random_calls(2), tmp_path), tmp_path / "pipe"
    os.mkfifo(pipe)
    Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
    assert embedded_phenotypes(str(pipe), Data()) is None
    assert dosages(read_genotypes(pipe, Data())) == dosages(read_genotypes(path, Data()))


@pytest.mark.parametrize("form", ["VCF", "bed", "R/qtl2 zip"])
def test_a_path_need_not_be_utf8(form, tmp_path):
    path = WRITERS[form](random_calls(2), tmp_path)
    odd = tmp_path / os.fsdecode(b"caf\xe9")
    odd.symlink_to(tmp_path)
    with unlogged():  # pytest-xdist cannot carry a log that holds such a name
        assert dosages(read_genotypes(odd / path.name, Data())) == dosages(read_genotypes(path, Data()))


FRAMES = {
    "indexed": lambda table: table,
    "unnamed index": lambda table: table.rename_axis(None),
    "id column": lambda table: table.reset_index(),
    "family": lambda table: table.assign(family=1)[["family", *table]],
    "two levels": lambda table: table.assign(pop=2).set_index("pop", append=True).swaplevel(),
    "letters": lambda table: table.map({0: "SS", 1: "SB", 2: "BB"}.get),
    "nullable": lambda table: table.astype("Int8"),
    "fractions": lambda table: table * 0.9,
    "in columns": lambda table: table.T.rename_axis("marker"),
    "with a map": lambda table: table.T.assign(chr=1, cM=0.125)[["chr", "cM", *table.index]].reset_index(names="snp"),
    "one row a call": lambda table: table.stack().rename_axis(["id", "marker"]).reset_index(name="call"),
}


@pytest.mark.parametrize("shape", FRAMES)
def test_a_dataframe_is_read_as_its_csv(shape, read):
    calls = random_calls(4).dosages.rename_axis("id")
    table = FRAMES[shape](calls)
    ours = read_genotypes(Frame.of(table, "genotypes"), Data())
    saved = read(table.to_csv(index=not isinstance(table.index, pd.RangeIndex)))
    assert (ours.ids, ours.markers) == (saved.ids, saved.markers) == (list(calls.index), list(calls.columns))
    assert (dosages(ours), ours.coding, ours.alleles.tolist()) == (dosages(saved), saved.coding, saved.alleles.tolist())
    np.testing.assert_equal(ours.map and ours.map.position, saved.map and saved.map.position)


def test_a_dataframe_s_row_numbers_are_not_joined_to_ids():
    table = pd.DataFrame({"m1": [0, 1, 2], "m2": [2, 1, 0]})
    with pytest.raises(InputError, match="only row numbers"):
        read_genotypes(Frame.of(table, "genotypes"), Data(), ["1", "2", "3"])
    assert read_genotypes(Frame.of(table, "genotypes"), Data(), ["0", "1", "2"]).ids == ["0", "1", "2"]


def test_a_map_without_positions_says_so(read, tmp_path):
    for rows, cause in (("m1,1,\nm2,1,\n", "positions .* all empty"), ("m1,1,\nm9,1,5\n", "no position")):
        (tmp_path / "map.csv").write_text("marker,chromosome,position\n" + rows)
        with pytest.raises(InputError, match=cause):
            read("id,m1,m2\na,0,2\nb,2,0\n", map=str(tmp_path / "map.csv"))
