"""VCF and PLINK, as their specifications allow them to be written."""

import numpy as np
import pytest
from bed_reader import to_bed
from cyvcf2 import VCF, Writer

from qtlcli.config.schema import Data
from qtlcli.errors import InputError
from qtlcli.io.genotypes.decode import Expected
from qtlcli.io.genotypes.read import read_genotypes
from tests.reading.test_formats import dosages


@pytest.fixture
def vcf(tmp_path):
    def write(*records):
        """Each record is CHROM POS ID REF ALT FORMAT, and the calls."""
        rows = [record.split() for record in records]
        lines = [
            "##fileformat=VCFv4.2",
            "##contig=<ID=1>",
            '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
            '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">',
            '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">',
            "\t".join(
                ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *map("s{}".format, range(len(rows[0]) - 6))]
            ),
            *("\t".join([*row[:5], ".", ".", ".", *row[5:]]) for row in rows),
        ]
        (tmp_path / "g.vcf").write_text("\n".join([*lines, ""]))
        return tmp_path / "g.vcf"

    return write


def test_dosages_of_several_alleles_are_read_as_their_genotypes(vcf):
    for records in (
        ["1 1 m1 A C,G DS 0,0 0,1 0,2 0,2", "1 2 m2 A C,G DS 0,0 0,2 2,0 1,0", "1 3 m3 A C,G DS 2,0 1,1 . 0,2"],
        ["1 1 m1 A C,G GT 0/0 0/2 2/2 2/2", "1 2 m2 A C,G GT 0/0 2/2 1/1 0/1", "1 3 m3 A C,G GT 1/1 1/2 . 2/2"],
    ):
        genotypes = read_genotypes(vcf(*records), Data())
        assert dosages(genotypes) == [[0, 1, 2, 2], [0, None, 2, 1], [0, 1, None, 2]]
        assert genotypes.alleles.tolist() == [["A", "G"], ["A", "C"], ["C", "G"]]


def test_polyploid_dosages(vcf):
    with pytest.raises(InputError, match=r"data\.coding=0-4"):
        read_genotypes(vcf("1 1 m1 A C DS 0 1 2.9 4"), Data())
    genotypes = read_genotypes(vcf("1 1 m1 A C DS 0 1 2.9 4"), Data(coding="0-4"))
    assert (genotypes.calls.tolist(), genotypes.ploidy) == ([[0, 60, 174, 240]], 4)
    alone = read_genotypes(vcf("1 1 m1 A C DS 1"), Data(), expected=Expected("0-4", {"m1": ("A", "C")}, True))
    assert alone.calls.tolist() == [[60]]


@pytest.mark.parametrize("order", [1, -1])
def test_each_site_is_read_from_what_it_has(order, vcf):
    records = ["1 1 m1 A C GT:DS 0/0:0.2 1/1:1.9", "1 2 m2 A C DS 0.1 1.8", "1 3 m3 A C DP 7 9", "1 4 m4 A C GT 1 0|1"]
    expected = [[0, 2], [0.1, 1.8], [None, None], [2, 1]]
    assert dosages(read_genotypes(vcf(*records[::order]), Data())) == expected[::order]


def test_a_site_with_very_many_alleles_keeps_the_commonest_two(vcf):
    rare = [f"{one}/{other}" for one in range(24) for other in range(one, 24)]
    path = vcf(f"1 1 str A {','.join('A' + 'C' * n for n in range(1, 24))} GT 7/7 7/20 20/20 {' '.join(rare)}")
    genotypes = read_genotypes(path, Data())
    assert genotypes.alleles.tolist() == [["A" + "C" * 7, "A" + "C" * 20]]
    assert dosages(genotypes)[0][:4] == [0, 1, 2, None] and (genotypes.calls != 255).sum() == 6


def test_split_sites_are_named_by_allele_and_unknown_chromosomes_unplaced(vcf):
    sites = ["1 5 rs1 A C", "1 5 rs1 A G", "1 6 . A C", "1 6 . A T", "0 0 m A C", "chrUn 5 n A C"]
    genotypes = read_genotypes(vcf(*(f"{site} GT 0/0 0/1" for site in sites)), Data())
    assert genotypes.markers == ["rs1", "rs1_A_G", "1_6", "1_6_A_T", "m", "n"]
    assert genotypes.map.placed.tolist() == [True] * 4 + [False] * 2


def test_a_bad_record_on_an_undeclared_contig_is_refused(vcf):
    with pytest.raises(InputError, match="the record after m1 is damaged"):
        read_genotypes(vcf("1 1 m1 A C GT 0/0 0/1", "2 1 m2 A C GT 0/x 0/1"), Data())
    with pytest.raises(InputError, match="line 8: 10 cells where the header has 11"):
        read_genotypes(vcf("1 1 m1 A C GT 0/0 0/1", "2 1 m2 A C GT 0/0"), Data())


def test_blank_lines_are_passed_over(vcf):
    path = vcf("1 1 m1 A C GT 0/0 0/1", "2 1 m2 A C GT 1/1 0/1")
    path.write_text(path.read_text().replace("0/1\n", "0/1\n\n"))
    assert dosages(read_genotypes(path, Data())) == [[0, 1], [2, 1]]


@pytest.mark.parametrize(("name", "mode"), [("g.vcf.gz", "wz"), ("g.bcf", "wb")])
def test_bgzf_without_its_end_block_is_cut_short(name, mode, vcf, tmp_path):
    source, path = VCF(vcf("1 1 m1 A C GT 0/0 0/1")), tmp_path / name
    writer = Writer(str(path), source, mode)
    writer.write_record(next(source))
    writer.close()
    assert dosages(read_genotypes(path, Data())) == [[0, 1]]
    path.write_bytes(path.read_bytes()[:-28])
    with pytest.raises(InputError, match="cut short"):
        read_genotypes(path, Data())


@pytest.fixture
def bed(tmp_path):
    def read(*places, **options):
        """Each place is a marker's cM and bp. Marker n has the dosages n % 3 and 2."""
        to_bed(tmp_path / "g.bed", np.array([np.arange(len(places)) % 3, np.full(len(places), 2)], float))
        (tmp_path / "g.bim").write_text("".join(f"1  m{n} {place} A G\n" for n, place in enumerate(places)))
        (tmp_path / "g.fam").write_text("f1 s1 0 0 1 -9\nf2\tSel#2\t0\t0\t1\t-9\n")
        return read_genotypes(tmp_path / "g.bed", Data(**options))

    return read


def test_plink_s_text_files_are_read_as_plink_reads_them(bed):
    for places in (["0 100", "0 -200", "0 300"], ["100", "-200", "300"]):
        genotypes = bed(*places)
        assert (genotypes.ids, genotypes.markers, dosages(genotypes)) == (
            ["s1", "Sel#2"],
            ["m0", "m2"],
            [[0, 2], [2, 2]],
        )
        assert (genotypes.map.unit, genotypes.map.position.tolist()) == ("bp", [100, 300])


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        (["40.5 40e6", "0 41e6", "42.5 42e6"], [40.5, np.nan, 42.5]),
        (["0 1e6", "0 2e6", "9 9e6", "20 20e6", "0 21e6"], [0, 0, 9, 20, np.nan]),
        (["0 40e6", "41 41e6", "42 42e6"], [np.nan, 41, 42]),
        (["20 1e6", "9 9e6", "0 20e6"], [20, 9, 0]),
        (["0 0", "9 0", "20 0"], [0, 9, 20]),
    ],
)
def test_a_genetic_position_of_zero_may_mean_unknown(places, expected, bed):
    np.testing.assert_array_equal(bed(*places).map.position, expected)


def test_morgans_or_centimorgans_is_asked(bed):
    places = ["0 1000", "0.5 9000000", "1.0 18000000"]
    with pytest.raises(InputError, match=r"data\.map_unit=M or --set data\.map_unit=cM"):
        bed(*places)
    assert [bed(*places, map_unit=unit).map.position[-1] for unit in ("M", "cM", "bp")] == [100, 1, 18e6]


def test_a_raw_column_that_names_no_allele_is_absent_from_a_prediction(tmp_path):
    (tmp_path / "g.raw").write_text("FID IID PAT MAT SEX PHENOTYPE m0_0 m1_0(/G) m2_A\nf a 0 0 0 -9 0 0 2\n")
    expected = Expected("0/1/2", dict.fromkeys(["m0", "m1", "m2"], ("", "A")), False)
    genotypes = read_genotypes(tmp_path / "g.raw", Data(), expected=expected)
    assert (genotypes.markers, genotypes.alleles.tolist()) == (["m1", "m2"], [["G", ""], ["", "A"]])


def test_a_fam_gives_the_sexes_if_it_has_both(bed, tmp_path):
    assert bed("0 100", "0 300").sex is None
    (tmp_path / "g.fam").write_text("f1 s1 0 0 2 -9\nf2 s2 0 0 1 -9\n")
    assert read_genotypes(tmp_path / "g.bed", Data()).sex.tolist() == ["female", "male"]
