"""What people call their columns, best first, without case or punctuation."""

import re


def plain_name(name: str) -> str:
    """A header as it is compared: without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


ID = (
    *("id", "iid", "trait", "taxa", "taxon", "line", "lineid", "linename", "genotype", "genotypeid", "geno", "gen"),
    *("gid", "sample", "sampleid", "individual", "ind", "accession", "variety", "cultivar", "germplasm"),
    *("germplasmname", "accessionname", "genotypename", "varietyname", "animal", "animalid", "name", "entry"),
)
MARKER = ("marker", "markers", "markername", "markerid", "snp", "snpid", "snpname", "rs", "rsid", "locus", "name", "id")
CHROMOSOME = ("chromosome", "chrom", "chr", "chromno", "chrno", "lg", "linkagegroup")
CENTIMORGANS = ("cm", "positioncm", "poscm", "cmposition", "geneticposition", "distancecm")
BASE_PAIRS = ("bp", "positionbp", "posbp", "bpposition", "physicalposition")
MEGABASES = ("mb", "mbp", "positionmb", "posmb", "positionmbp", "posmbp")
KILOBASES = ("kb", "kbp", "positionkb", "poskb")
POSITION = (*CENTIMORGANS, "position", "pos", *BASE_PAIRS, *MEGABASES, *KILOBASES)
ENVIRONMENT = ("environment", "env")
PARTS_OF_ENVIRONMENT = ("year", "season", "location", "loc", "site", "trial")
PEOPLE = {
    "id": (
        *("id", "iid", "individual", "individualid", "person", "personid", "subject", "subjectid"),
        *("animal", "animalid", "sample", "sampleid"),
    ),
    "family": ("family", "familyid", "fam", "famid", "fid", "pedigree", "pedigreeid", "ped", "pedid"),
    "father": ("father", "fatherid", "pat", "paternalid", "dad", "dadid", "sire", "sireid"),
    "mother": ("mother", "motherid", "mat", "maternalid", "mom", "momid", "dam", "damid", "mid"),
    "sex": ("sex", "gender"),
    "population": ("population", "pop"),
}
FAMILY = PEOPLE["family"]
PEDIGREE = (*FAMILY, *PEOPLE["father"], *PEOPLE["mother"], *PEOPLE["sex"])
DESIGN = (
    *("block", "rep", "replicate", "replication", "plot", "plotid", "row", "column", "col", "range", "pot", "tray"),
    *PARTS_OF_ENVIRONMENT,
    *("batch", "treatment", "cage", "litter", "fold", "index"),
    *("population", "pop", "group", "cross", "generation", "pgm"),
)
ROW_NUMBERS = ("", "x", "unnamed0", "rownames", "obs", "no", "nr", "number", "sn", "sno", "slno", "serial", "record")
REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments", "date", "timestamp", "gps")
FLAGS = ("check", "ischeck", "entrytype")
_ROLES = (*ENVIRONMENT, *PEDIGREE, *DESIGN)
_NUMBERED = ("no", "nr", "num", "number", "id", "code", "name")
# Columns that hold neither the lines' ids nor a trait, and then all that hold no trait.
NOT_IDS = {*_ROLES, *REMARKS, *FLAGS, *(name + end for name in _ROLES for end in _NUMBERED)}
NOT_TRAITS = {*NOT_IDS, *ID, *(name + end for name in ID for end in _NUMBERED)}
# What a genotype table may hold beside its calls.
ABOUT_MARKERS = {*CHROMOSOME, *POSITION, "alleles", "allele", "ref", "alt", "strand", "maf", "callrate"}
ABOUT_LINES = {*PEDIGREE, "population", "group", "plate", "well", "callrate", "remarks", "notes", "comment", "comments"}
