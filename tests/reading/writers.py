"""One set of dosages (lines x markers: 0, 1, 2 or NaN), written in every format and coding."""

import gzip
import json
import zipfile
from dataclasses import dataclass

import numpy as np
import pandas as pd
import yaml
from bed_reader import to_bed
from cyvcf2 import VCF, Writer


@dataclass
class Calls:
    dosages: pd.DataFrame
    map: pd.DataFrame  # marker, chromosome, position

    def coded(self, codes, missing):
        return self.dosages.map(lambda dosage: missing if np.isnan(dosage) else codes[int(dosage)])


def in_rows(codes, missing="NA", name="g.csv", **options):
    def write(calls, folder):
        calls.coded(codes, missing).to_csv(folder / name, **{"index_label": "id"} | options)
        return folder / name

    return write


def in_columns(calls, folder, places=False):
    table = calls.coded("012", "").T.rename_axis("marker")
    (calls.map.set_index("marker").join(table) if places else table).to_csv(folder / "g.csv")
    return folder / "g.csv"


def rqtl(calls, folder, rotated=False, codes="AHB", title="id"):
    places = calls.map.set_index("marker").T.set_axis(["", ""])
    table = pd.concat([places, calls.coded(codes, "-")]).rename_axis(title).reset_index()
    table.T.to_csv(folder / "g.csv", header=False) if rotated else table.to_csv(folder / "g.csv", index=False)
    return folder / "g.csv"


def hapmap(calls, folder, codes=("CC", "CT", "TT"), missing="NN", alleles="C/T"):
    table = calls.coded(codes, missing).T.reset_index(drop=True)
    about = {"rs#": calls.map["marker"], "alleles": alleles, "chrom": 1, "pos": 1000 * (1 + table.index), "strand": "+"}
    about |= dict.fromkeys(["assembly#", "center", "protLSID", "assayLSID", "panelLSID", "QCcode"], "NA")
    pd.concat([pd.DataFrame(about), table], axis=1).to_csv(folder / "g.hmp.txt", sep="\t", index=False)
    return folder / "g.hmp.txt"


def vcf(calls, folder, codes=("0/0", "0|1", "1/1"), missing="./.", alleles="C\tT", field="GT"):
    lines = [
        "##fileformat=VCFv4.2",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
        '##FORMAT=<ID=DS,Number=1,Type=Float,Description="">',
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *calls.dosages.index]),
    ]
    for index, (marker, column) in enumerate(calls.coded(codes, missing).items(), 1):
        lines.append("\t".join([f"1\t{1000 * index}\t{marker}\t{alleles}\t.\tPASS\t.\t{field}", *column]))
    (folder / "g.vcf.gz").write_bytes(gzip.compress("\n".join([*lines, ""]).encode()))
    return folder / "g.vcf.gz"


def bcf(calls, folder):
    text = gzip.decompress(vcf(calls, folder).read_bytes()).replace(b"\n", b"\n##contig=<ID=1>\n", 1)
    (folder / "g.vcf").write_bytes(text)
    source = VCF(folder / "g.vcf")
    writer = Writer(str(folder / "g.bcf"), source, "wb")
    for site in source:
        writer.write_record(site)
    writer.close()
    return folder / "g.bcf"


def bed(calls, folder):
    count = calls.dosages.shape[1]
    names = {
        "iid": calls.dosages.index,
        "sid": calls.dosages.columns,
        "allele_1": ["T"] * count,
        "allele_2": ["C"] * count,
    }
    to_bed(folder / "g.bed", calls.dosages.to_numpy(copy=True), {key: list(value) for key, value in names.items()})
    return folder / "g.bed"


def raw(calls, folder, codes="012", counted="T"):
    ids = calls.dosages.index
    about = pd.DataFrame({"FID": "f", "IID": ids, "PAT": 0, "MAT": 0, "SEX": 0, "PHENOTYPE": -9}, ids)
    about.join(calls.coded(codes, "NA").add_suffix(f"_{counted}")).to_csv(folder / "g.raw", sep=" ", index=False)
    return folder / "g.raw"


def dart(calls, folder):
    table = calls.coded("021", "-").T.rename_axis("AlleleID").reset_index()
    table.insert(1, "CloneID", 5)
    table.insert(2, "CallRate", 0.9)
    stars = ",".join(["*"] * 3 + ["plate1"] * len(calls.dosages)) + "\n"
    (folder / "g.csv").write_text(2 * stars + table.to_csv(index=False))
    return folder / "g.csv"


def qtl2(calls, folder, name="cross.yaml", transposed=False):
    """An F2 if there are heterozygotes, and else doubled haploids."""
    inbred = not (calls.dosages == 1).any(axis=None)
    table = calls.coded(["SS", "SB", "BB"], "-")
    text = (table.T if transposed else table).to_csv(index_label="id")
    files = {"geno.csv": "# calls\n" + text, "gmap.csv": calls.map.to_csv(index=False)}
    control = {"gmap": "gmap.csv", "alleles": ["S", "B"], "na.strings": ["-", "NA"], "geno_transposed": transposed}
    control["genotypes"] = {"SS": 1, "BB": 2} if inbred else {"SS": 1, "SB": 2, "BB": 3}
    control |= {"geno": "geno.csv", "crosstype": "dh" if inbred else "f2"}
    if name.endswith(".zip"):
        with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, content in (files | {"cross.json": json.dumps(control, indent="\t")}).items():
                archive.writestr(zipfile.ZipInfo(f"cross/{member}"), content, zipfile.ZIP_DEFLATED)
    else:
        for member, content in (files | {name: yaml.safe_dump(control, sort_keys=False)}).items():
            (folder / member).write_text(content)
    return folder / name


def one_row_a_call(calls, codes, missing):
    """Sample, marker and call."""
    return calls.coded(codes, missing).stack().rename_axis(["sample", "marker"]).reset_index(name="call")


def final_report(calls, folder):
    rows = one_row_a_call(calls, ["AA", "AG", "GG"], "--")
    table = pd.DataFrame({"SNP Name": rows["marker"], "Sample ID": rows["sample"], "GC Score": 0.9})
    table["Allele1 - Top"], table["Allele2 - Top"] = rows["call"].str[0], rows["call"].str[1]
    above = "[Header]\nGSGT Version\t2.0.4\nNum SNPs\t{1}\nNum Samples\t{0}\n[Data]\n".format(*calls.dosages.shape)
    (folder / "report.txt").write_text(above + table.to_csv(sep="\t", index=False))
    return folder / "report.txt"


def kasp(calls, folder):
    rows = one_row_a_call(calls, ["C:C", "T:C", "T:T"], "Uncallable")
    wells = pd.DataFrame({"sample": "NTC", "marker": calls.dosages.columns.repeat(2), "call": "NTC"})
    rows = pd.concat([rows, wells])
    table = pd.DataFrame({"MasterPlate": "plate 1", "Call": rows["call"], "X": 0.5, "SNPID": rows["marker"]})
    assays = "".join(f"{marker},1,T,C\n" for marker in calls.dosages)
    above = f"KBiosciences genotyping report\n\nSNPs\nSNPID,SNPNum,AlleleY,AlleleX\n{assays}\nData\n"
    (folder / "kasp.csv").write_text(above + table.assign(SubjectID=rows["sample"]).to_csv(index=False))
    return folder / "kasp.csv"


def axiom(calls, folder, codes="012", missing="-1", suffix=""):
    table = calls.coded(codes, missing).T.add_suffix(suffix).assign(Chr_id=1, Start=range(1, len(calls.dosages.T) + 1))
    above = "".join(f"#%parameter-{number}=a, b\n" for number in range(30))
    (folder / "calls.txt").write_text(above + table.to_csv(sep="\t", index_label="probeset_id"))
    return folder / "calls.txt"


def matrix(calls, folder):
    table = calls.coded(["AA|0.91", "AB|0.8", "BB|0.75"], "--|0.0").T
    (folder / "matrix.txt").write_text("[Header]\nGSGT Version\t2.0.4\n[Data]\n" + table.to_csv(sep="\t"))
    return folder / "matrix.txt"


def spreadsheet(calls, folder):
    calls.dosages.to_excel(folder / "g.xlsx", index_label="id")
    return folder / "g.xlsx"


WRITERS = {
    "0/1/2": in_rows("012"),
    "2/1/0": in_rows("210", ""),
    "floats": in_rows(["0.0", "1.0", "2.0"], "nan"),
    "halves": in_rows(["0", "0.5", "1"]),
    "decimal commas": in_rows(["0", "0,5", "1"], sep=";"),
    "-1/0/1": in_rows(["-1", "0", "1"], sep="\t", name="g.txt.gz"),
    "1/2/3": in_rows("123", "-9"),
    "A/H/B": in_rows("AHB", "-"),
    "lower case": in_rows("ahb", "u"),
    "AA/AB/BB": in_rows(["AA", "BA", "BB"], "--", quoting=1),
    "nucleotides": in_rows(["A/A", "G/A", "G/G"], "N/N"),
    "IUPAC": in_rows("TYC", "N"),
    "tetraploid": in_rows(["AAAA", "AAGG", "GGGG"]),
    "numbered alleles": in_rows(["1/1", "1/2", "2/2"], "0/0"),
    "R write.table": in_rows("012", sep=" ", index_label=False, quoting=2),
    "UTF-16": in_rows("AHB", "-", sep="\t", encoding="utf-16", lineterminator="\r\n"),
    "in columns": in_columns,
    "in columns with a map": lambda calls, folder: in_columns(calls, folder, places=True),
    "R/qtl csv": rqtl,
    "R/qtl csvr": lambda calls, folder: rqtl(calls, folder, rotated=True),
    "HapMap": hapmap,
    "HapMap indels": lambda calls, folder: hapmap(calls, folder, "+0-", "N", "+/-"),
    "VCF": vcf,
    "VCF tetraploid": lambda calls, folder: vcf(calls, folder, ["0/0/0/0", "0/1/0/1", "1/1/1/1"], "./././."),
    "VCF dosages": lambda calls, folder: vcf(calls, folder, "012", ".", field="DS"),
    "BCF": bcf,
    "bed": bed,
    "raw": raw,
    "DArT": dart,
    "xlsx": spreadsheet,
    "SS/SB/BB": in_rows(["SS", "SB", "BB"], "-"),
    "B/H/D": in_rows("BHD", "-"),
    "AA/Aa/aa": in_rows(["AA", "Aa", "aa"]),
    "R/qtl letters": lambda calls, folder: rqtl(calls, folder, codes=["CC", "CB", "BB"], title="Line"),
    "R/qtl csvsr": lambda calls, folder: rqtl(calls, folder, rotated=True, title="Genotype"),
    "R/qtl2": qtl2,
    "R/qtl2 zip": lambda calls, folder: qtl2(calls, folder, "cross.zip", transposed=True),
    "final report": final_report,
    "KASP": kasp,
    "Axiom": axiom,
    "Axiom call codes": lambda calls, folder: axiom(calls, folder, ["AA", "AB", "BB"], "NoCall", "_call_code"),
    "GenomeStudio matrix": matrix,
}
INBRED_WRITERS = {"0/1": in_rows("0?1"), "1/2": in_rows("1?2"), "A/B": in_rows("A?B", "-"), "L/C": in_rows("L?C")}


def simulated(folder):
    letters = pd.read_csv(folder / "genotypes.csv", index_col=0)
    return Calls(letters.map({"A": 0, "H": 1, "B": 2, "-": np.nan}.get).astype(float), pd.read_csv(folder / "map.csv"))
