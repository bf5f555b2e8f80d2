"""`simulate families`: a GAW14-like study with known loci, and a config that reads it."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from qtlcli.analyses.job import Job
from qtlcli.analyses.result import FolderResult
from qtlcli.analyses.simulate_cross import OUTPUTS
from qtlcli.io.genotypes.formats.raw import check_size
from qtlcli.memory import require_memory
from qtlcli.simulate.families import LATENT, LOCI, SYMPTOMS, SimulatedFamilies, simulate_families

log = logging.getLogger(__name__)
_CONFIG = """\
# SIMULATED families, made by `qtlcli simulate families` with seed {seed}. They resemble GAW14's, and are not its data.
#   qtlcli adtree-score -c config.yaml -o scores
#   qtlcli linkage -c config.yaml --phenotypes scores/scores.csv -o scan
data:
  genotypes: genotypes.csv
  phenotypes: phenotypes.csv
  map: map.csv
  population: population
adtree:
  label: affected
note: These families are simulated.
"""


def simulate(job: Job) -> FolderResult:
    options, seed = job.settings.families, job.settings.seed
    most = options.populations * options.families * (2 + options.max_sibs) + 14 * options.pedigrees
    check_size("The simulation", most, options.markers)
    require_memory(most * (2.0 * options.markers + 1000), "Simulate fewer.")
    study = simulate_families(options, seed)
    log.info("Simulated %d people x %d markers.", *study.dosages.shape)
    where = {"marker": study.map.markers, "chromosome": study.map.chromosome, "position": study.map.position}
    tables = _phenotypes(study), pd.DataFrame(where), _truth(options.linked)
    contents = partial(_genotypes, study), *tables, _CONFIG.format(seed=seed)
    return job.simulated("simulate families", dict(zip(OUTPUTS, contents)))


def _phenotypes(study: SimulatedFamilies) -> pd.DataFrame:
    table = pd.DataFrame(study.pedigree.people).replace("", "0")
    table = table.assign(sex=np.where(study.male, 1, 2), population=study.population)
    return table.assign(**dict(zip(SYMPTOMS, study.symptoms.T.astype(int))), affected=study.affected.astype(int))


def _genotypes(study: SimulatedFamilies) -> Iterator[bytes]:
    yield ",".join(["id", *study.map.markers]).encode() + b"\n"
    cells = np.array([b",0", b",1", b",2", b",-"])
    for person, dosages in zip(study.pedigree.people, study.dosages):
        yield person.id.encode() + cells[dosages].tobytes().replace(b"-", b"NA") + b"\n"


def _truth(linked: bool) -> pd.DataFrame:
    rows = []
    for locus, (chromosome, position) in LOCI.items() if linked else ():
        traits = [name for name, (_, pairs) in LATENT.items() if any(locus in pair for pair in pairs)]
        symptoms = sorted({symptom for name in traits for symptom in LATENT[name][0]})
        rows.append(("affected", locus, chromosome, position, " ".join(traits), " ".join(symptoms)))
    return pd.DataFrame(rows, columns=["trait", "locus", "chromosome", "position", "latent_traits", "symptoms"])
