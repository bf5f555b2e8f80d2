"""A family study in the image of GAW14's problem 2: a disorder that is diagnosed from symptoms, with four loci."""

from dataclasses import dataclass

import numpy as np

from qtlcli.config.families import Families
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.pedigree import Pedigree, Person

CHROMOSOMES, LENGTH = 10, 300.0
SYMPTOMS = "abcdefghijkl"
LOCI = {"D1": (1, 169.6), "D2": (3, 296.0), "D3": (5, 5.0), "D4": (9, 5.8)}
# A latent trait shows all its symptoms. It needs a risk allele at both loci of one of its pairs.
LATENT = {
    "P1": ("befh", (("D1", "D2"),)),
    "P2": ("cdefgh", (("D2", "D3"), ("D3", "D4"))),
    "P3": ("bcdefgh", (("D1", "D4"),)),
}
_RISK_FREQUENCY, _PENETRANCE, _BACKGROUND = 0.08, 0.95, 0.15
# The latent traits whose symptoms make a diagnosis, in each population in turn.
_DIAGNOSES = (("P1", "P2", "P3"), ("P1", "P3"), ("P2", "P3"))
_MATTER = LATENT["P3"][0]
_ONE_SHORT = np.array(
    [[s in own and s != gone for s in _MATTER] for own, _ in (LATENT["P1"], LATENT["P2"]) for gone in own]
)
_CANDIDATES = 64
_ANCESTORS = 6  # haplotypes of which the founders' are mosaics, if there is linkage disequilibrium


@dataclass(frozen=True)
class SimulatedFamilies:
    pedigree: Pedigree
    population: list[str]
    male: np.ndarray
    symptoms: np.ndarray  # people x SYMPTOMS
    affected: np.ndarray
    map: GeneticMap
    dosages: np.ndarray  # int8, people x markers; -1 where missing


@dataclass(frozen=True)
class _Mosaic:
    """Founder haplotypes in linkage disequilibrium: each copies a few ancestral ones, a stretch at a time."""

    ancestors: np.ndarray  # ancestors x markers
    switch: np.ndarray  # at each marker, the chance of drawing the ancestor afresh

    @classmethod
    def draw(cls, where: GeneticMap, frequency: np.ndarray, length: float, rng: np.random.Generator) -> _Mosaic:
        carriers = np.clip(np.rint(frequency * _ANCESTORS), 1, _ANCESTORS - 1)
        ancestors = rng.permuted(np.arange(_ANCESTORS)[:, None] < carriers, axis=0)
        distance = np.diff(where.position, prepend=np.inf)
        return cls(ancestors, np.where(distance < 0, 1, -np.expm1(-np.abs(distance) / length)))

    def haplotypes(self, people: int, rng: np.random.Generator) -> np.ndarray:
        shape, markers = (people, 2, len(self.switch)), np.arange(len(self.switch))
        since = np.maximum.accumulate(markers * (rng.random(shape) < self.switch), axis=-1)
        return self.ancestors[np.take_along_axis(rng.integers(_ANCESTORS, size=shape), since, axis=-1), markers]


def simulate_families(options: Families, seed: int) -> SimulatedFamilies:
    rng = np.random.default_rng(seed)
    where, frequency = _markers(options.markers, rng), rng.uniform(0.15, 0.85, options.markers)
    plan = [(f"nuclear_{n + 1}", _DIAGNOSES[n % 3], options.families) for n in range(options.populations)]
    people, population, parts = [], [], []
    mosaic = _Mosaic.draw(where, frequency, options.haplotype_length, rng) if options.haplotype_length else None
    for name, diagnosis, count in [*plan, ("extended", _DIAGNOSES[0], options.pedigrees)]:
        for number in range(1, count + 1):
            extended = name == "extended"
            parents, male = _three_generations(rng) if extended else _nuclear(options.max_sibs, rng)
            meioses, symptoms, affected = _ascertain(parents, diagnosis, extended, options.subclinical, rng)
            dosages = _drop_genes(parents, meioses if options.linked else None, where, mosaic or frequency, rng)
            if options.genotyping_error:
                wrong = rng.random(dosages.shape) < options.genotyping_error
                dosages[wrong] = (dosages[wrong] + rng.integers(1, 3, wrong.sum())) % 3
            dosages[rng.random(dosages.shape) < options.missing] = -1
            dosages[(parents[:, 0] < 0) & (rng.random(len(parents)) < options.untyped_parents)] = -1
            family = f"{name[0].upper()}{name.partition('_')[2]}F{number:03}"
            ids = [f"{family}-{index + 1}" for index in range(len(parents))] + [""]
            people += [Person(family, own, ids[father], ids[mother]) for own, (father, mother) in zip(ids, parents)]
            population += [name] * len(parents)
            parts.append((male, symptoms, affected, dosages))
    male, symptoms, affected, dosages = (np.concatenate(part) for part in zip(*parts))
    return SimulatedFamilies(Pedigree(people), population, male, symptoms, affected, where, dosages)


def _markers(count: int, rng: np.random.Generator) -> GeneticMap:
    """About evenly spaced."""
    sizes = [len(part) for part in np.array_split(np.arange(count), CHROMOSOMES)]
    chromosome = np.repeat(np.arange(1, CHROMOSOMES + 1), sizes)
    position = np.concatenate([(np.arange(size) + rng.uniform(0.2, 0.8, size)) * LENGTH / size for size in sizes])
    names = [f"C{own:02}R{index + 1:04}" for index, own in enumerate(chromosome)]
    return GeneticMap(names, chromosome.astype(str), position.round(4 if count > 10_000 else 2), "cM")


def _nuclear(most: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each person's father and mother (-1 for a founder), parents first, and who is male."""
    sibs = rng.integers(2, most + 1)
    return np.array([(-1, -1)] * 2 + [(0, 1)] * sibs), np.array([True, False, *(rng.random(sibs) < 0.5)])


def _three_generations(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    sibs = rng.integers(3, 5)
    parents, male = [(-1, -1)] * 2 + [(0, 1)] * sibs, [True, False, *(rng.random(sibs) < 0.5)]
    for child in range(2, 2 + rng.integers(1, 3)):
        spouse, children = len(parents), rng.integers(2, 4)
        parents += [(-1, -1)] + [(child, spouse) if male[child] else (spouse, child)] * children
        male += [not male[child], *(rng.random(children) < 0.5)]
    return np.array(parents), np.array(male)


def _ascertain(
    parents: np.ndarray, diagnosis: tuple[str, ...], extended: bool, subclinical: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw families of this shape until one has two affected children, or four affected members if it is extended.

    Returns its meioses at the loci (people x parent x loci), its symptoms, and who is affected.
    """
    shape = (_CANDIDATES, len(parents), 2, len(LOCI))
    while True:
        meioses, risk = rng.random(shape) < 0.5, rng.random(shape) < _RISK_FREQUENCY
        _inherit(parents, np.moveaxis(risk, 0, -1), np.moveaxis(meioses, 0, -1))
        symptoms = _symptoms(dict(zip(LOCI, np.moveaxis(risk[:, :, 0] | risk[:, :, 1], -1, 0))), subclinical, rng)
        affected = np.any([symptoms[..., _columns(LATENT[trait][0])].all(axis=-1) for trait in diagnosis], axis=0)
        enough = affected.sum(axis=1) >= 4 if extended else affected[:, 2:].sum(axis=1) >= 2
        if enough.any():
            return meioses[enough.argmax()], symptoms[enough.argmax()], affected[enough.argmax()]


def _columns(symptoms: str) -> list[int]:
    return [SYMPTOMS.index(symptom) for symptom in symptoms]


def _symptoms(carrier: dict[str, np.ndarray], subclinical: float, rng: np.random.Generator) -> np.ndarray:
    """Anyone may have any symptom. A share `subclinical` of the other carriers fall just one short of P1 or P2."""
    shape = carrier["D1"].shape
    symptoms, full = rng.random((*shape, len(SYMPTOMS))) < _BACKGROUND, np.zeros(shape, bool)
    for own, pairs in LATENT.values():
        at_risk = np.any([carrier[first] & carrier[second] for first, second in pairs], axis=0)
        shown = at_risk & (rng.random(shape) < _PENETRANCE)
        symptoms[..., _columns(own)] |= shown[..., None]
        full |= shown
    short = ~full & np.any(list(carrier.values()), axis=0) & (rng.random(shape) < subclinical)
    matter, drawn = _columns(_MATTER), _ONE_SHORT[rng.integers(len(_ONE_SHORT), size=shape)]
    symptoms[..., matter] = np.where(short[..., None], drawn, symptoms[..., matter])
    return symptoms


def _inherit(parents: np.ndarray, genes: np.ndarray, meioses: np.ndarray) -> None:
    """Overwrite the non-founders' `genes`. Both arrays are people x parent x anything."""
    for child in np.flatnonzero(parents[:, 0] >= 0):
        for side, parent in enumerate(parents[child]):
            genes[child, side] = np.where(meioses[child, side], genes[parent, 1], genes[parent, 0])


def _drop_genes(
    parents: np.ndarray,
    at_loci: np.ndarray | None,
    where: GeneticMap,
    pool: np.ndarray | _Mosaic,
    rng: np.random.Generator,
) -> np.ndarray:
    """Dosages, people x markers, from meioses that agree with those `at_loci`. Crossovers follow Haldane.

    The founders' genes come from a `pool` of allele frequencies, or of haplotypes.
    """
    chromosome = np.append(where.chromosome.astype(int), [own for own, _ in LOCI.values()])
    position = np.append(where.position, [at for _, at in LOCI.values()])
    order = np.lexsort((position, chromosome))
    distance = np.where(np.diff(chromosome[order], prepend=0), np.inf, np.diff(position[order], prepend=0))
    crossovers = rng.random((len(parents), 2, len(order))) < -0.5 * np.expm1(-distance / 50)
    meioses = np.empty_like(crossovers)
    meioses[..., order] = np.logical_xor.accumulate(crossovers, axis=-1)
    if at_loci is not None:
        # A meiosis is as likely as its mirror image, and no two loci share a chromosome.
        mirror = meioses[..., -len(LOCI) :] != at_loci
        for index, (own, _) in enumerate(LOCI.values()):
            meioses[..., chromosome == own] ^= mirror[..., index, None]
    shape = (len(parents), 2, len(where.markers))
    genes = pool.haplotypes(len(parents), rng) if isinstance(pool, _Mosaic) else rng.random(shape) < pool
    _inherit(parents, genes, meioses[..., : shape[2]])
    return genes.sum(axis=1, dtype=np.int8)
