"""`simulate families`: a GAW14-like study with known loci, and a config that reads it."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from qtlcli.config import Settings
from qtlcli.io.results.csv_out import csv_bytes
from qtlcli.io.results.folder import claim_folder
from qtlcli.simulate.families import LATENT, LOCI, SYMPTOMS, SimulatedFamilies, simulate_families

log = logging.getLogger(__name__)
OUTPUTS = ("phenotypes.csv", "genotypes.csv", "map.csv", "truth.csv", "config.yaml")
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


def run(settings: Settings) -> None:
    with claim_folder(Path(settings.out or "simulated"), "simulate families", []) as folder:
        folder.check(OUTPUTS)
        study = simulate_families(settings.families, settings.seed)
        where = pd.DataFrame(
            {"marker": study.map.markers, "chromosome": study.map.chromosome, "position": study.map.position}
        )
        contents = (
            csv_bytes(_phenotypes(study)),
            _genotypes(study),
            csv_bytes(where),
            csv_bytes(_truth(settings.families.linked)),
            _CONFIG.format(seed=settings.seed).encode(),
        )
        folder.publish(dict(zip(OUTPUTS, contents)))
    log.info("Wrote %s: %d simulated people x %d markers.", folder.path, *study.dosages.shape)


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
