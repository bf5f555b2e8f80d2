"""What people call their columns, best first, without case or punctuation."""

ID = (
    *("id", "iid", "trait", "taxa", "taxon", "line", "lineid", "linename", "genotype", "genotypeid", "geno", "gen"),
    *("gid", "sample", "sampleid", "individual", "ind", "accession", "variety", "cultivar", "germplasm"),
    *("germplasmname", "animal", "animalid", "name", "entry"),
)
MARKER = ("marker", "markers", "markername", "markerid", "snp", "snpid", "snpname", "rs", "rsid", "locus", "name", "id")
CHROMOSOME = ("chromosome", "chrom", "chr", "lg", "linkagegroup")
CENTIMORGANS = ("cm", "positioncm", "poscm", "cmposition", "geneticposition", "distancecm")
BASE_PAIRS = ("bp", "positionbp", "posbp", "bpposition", "physicalposition")
MEGABASES = ("mb", "mbp", "positionmb", "posmb", "positionmbp", "posmbp")
POSITION = (*CENTIMORGANS, "position", "pos", *BASE_PAIRS, *MEGABASES)
ENVIRONMENT = ("environment", "env")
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
    *("year", "season", "location", "loc", "site", "trial", "batch", "treatment", "cage", "litter", "fold", "index"),
    *("population", "pop", "group", "cross", "generation", "pgm"),
)
