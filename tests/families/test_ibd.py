"""IBD probabilities, against MERLIN and against brute force."""

from itertools import combinations, product
from math import factorial, prod
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qtlcli.data.alleles import Alleles
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.pedigree import Pedigree, Person
from qtlcli.linkage.families import families_of
from qtlcli.linkage.ibd import IbdModel, batch_ibd
from qtlcli.linkage.markers import ScanMarkers
from qtlcli.linkage.pieces import Wanted, cut_families
from qtlcli.linkage.sharing import assemble

FIXTURES = Path(__file__).parent / "fixtures"
FOUNDER = (-1, -1)
SHAPES = {
    "three sibs": [FOUNDER, FOUNDER, (0, 1), (0, 1), (0, 1)],
    "half sibs": [FOUNDER, FOUNDER, FOUNDER, (0, 1), (0, 1), (0, 2), (0, 2)],
    "three generations": [FOUNDER, FOUNDER, (0, 1), (0, 1), FOUNDER, (2, 4), (2, 4)],
    "one sire": [FOUNDER, FOUNDER, FOUNDER, (0, 1), (0, 2), (0, 2), (0, 2)],
    "sibs as parents": [FOUNDER, FOUNDER, (0, 1), (0, 1), (2, 3), (2, 3)],
}


def assert_matches_merlin(qtlcli, tmp_path, stem, reference):
    files = [f"--{kind}={stem}.{kind}" for kind in ("ped", "dat", "map", "freq")]
    qtlcli("linkage", *files, "--hwe", 0, "--write-ibd", "--no-report", "-o", tmp_path)
    key = ["family", "id1", "id2", "marker"]
    ours, theirs = (pd.read_csv(path, index_col=key).sort_index() for path in (tmp_path / "ibd.csv", reference))
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-5, rtol=0)


def test_three_generations_match_merlin(qtlcli, tmp_path):
    assert_matches_merlin(qtlcli, tmp_path, FIXTURES / "extended", FIXTURES / "extended_ibd.csv.gz")


def test_nuclear_families_match_merlin(qtlcli, tmp_path, shared):
    folder = shared / "reference" / "linkage" / "nuclear"
    assert_matches_merlin(qtlcli, tmp_path, folder / "nuclear", folder / "merlin_ibd.csv.gz")


def pedigree_of(parents):
    return Pedigree(
        [Person("f", str(row), *(str(p) if p >= 0 else "" for p in own)) for row, own in enumerate(parents)]
    )


def sharing_of(parents, calls, frequencies, position, max_bits=16, error=0.0, affected=None):
    """Our answer, and the markers with a Mendelian error."""
    where = GeneticMap([f"m{n}" for n in range(len(calls))], np.full(len(calls), "1"), np.array(position, float), "cM")
    alleles = Alleles(where, calls.astype(np.uint8), np.full(frequencies.shape, ""))
    pedigree, everyone = pedigree_of(parents), np.ones(len(parents), bool)
    families, model = families_of(pedigree, everyone), IbdModel(ScanMarkers(alleles, frequencies), error)
    wanted = Wanted(alleles.typed_anywhere(), everyone, {} if affected is None else {"ill": affected})
    pieces = cut_families(families, wanted, max_bits)
    results = batch_ibd(model, pieces).pieces
    errors = np.isin(np.arange(len(calls)), np.concatenate([result.impossible for result in results]))
    return assemble(pedigree, families, model, list(zip(pieces, results)), drop_genes=True, seed=1), errors


def descend(parents, meioses):
    """Each person's two founder genes, given a row of bits for each person."""
    genes = []
    for person, (couple, bits) in enumerate(zip(parents, meioses)):
        genes.append([2 * person, 2 * person + 1] if couple == FOUNDER else [genes[p][b] for p, b in zip(couple, bits)])
    return np.array(genes)


def brute_force(parents, calls, frequencies, position, error):
    """Every inheritance vector, every assignment of alleles to founder genes, and full transition matrices.

    Returns the vectors, their posterior at each marker, and which markers are impossible.
    """
    is_child = np.array([couple != FOUNDER for couple in parents])
    vectors = np.zeros((4 ** is_child.sum(), len(parents), 2), int)
    vectors[:, is_child] = np.reshape(list(product((0, 1), repeat=2 * is_child.sum())), (len(vectors), -1, 2))
    founder_genes = np.flatnonzero(np.repeat(~is_child, 2))
    assigned = np.zeros((3 ** len(founder_genes), 2 * len(parents)), int)
    assigned[:, founder_genes] = list(product((1, 2, 3), repeat=len(founder_genes)))
    genotypes = np.array([(1 << assigned[:, descend(parents, vector)]).sum(axis=-1) for vector in vectors])
    emissions, errors = [], []
    for seen, frequency in zip(calls, frequencies):
        fits = (genotypes == (1 << seen).sum(axis=-1)) | (seen[:, 0] == 0)
        as_called = fits.all(axis=-1)
        random = error / (1 - error) * frequency[seen].prod(axis=1) * (1 + (seen[:, 0] != seen[:, 1]))
        one_wrong = sum(odds * np.delete(fits, person, -1).all(axis=-1) for person, odds in enumerate(random) if odds)
        likelihood = (as_called + one_wrong) @ frequency[assigned[:, founder_genes]].prod(axis=1)
        emissions.append(likelihood if as_called.any() else np.ones(len(fits)))
        errors.append(not as_called.any())
    flips = (vectors[:, None] != vectors).sum(axis=(2, 3))
    thetas = (1 - np.exp(-2 * np.diff(position) / 100)) / 2
    steps = [theta**flips * (1 - theta) ** (2 * is_child.sum() - flips) for theta in thetas]
    forward, backward = [emissions[0]], [np.ones(len(vectors))]
    for index in range(len(steps)):
        forward.append(forward[-1] @ steps[index] * emissions[index + 1])
        backward.insert(0, steps[-1 - index] @ (backward[0] * emissions[-1 - index]))
    posterior = np.array(forward) * backward
    return vectors, posterior / posterior.sum(axis=1, keepdims=True), errors


def alleles_shared(parents, vector, one, other):
    if parents[one] == parents[other] != FOUNDER:
        return (vector[one] == vector[other]).sum()
    ours, theirs = descend(parents, vector)[[one, other]]
    return max((ours == theirs).sum(), (ours == theirs[::-1]).sum())


def s_all(genes):
    return np.mean([prod(factorial(picked.count(gene)) for gene in set(picked)) for picked in product(*genes.tolist())])


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.sampled_from(sorted(SHAPES)), st.sampled_from([0.0, 0.3, 0.6]))
def test_tiny_pedigrees_match_brute_force(seed, shape, missing):
    rng, parents = np.random.default_rng(seed), SHAPES[shape]
    kinds, error = rng.choice([2, 3]), rng.choice([0, 0.05])
    frequencies = np.zeros((4, 4))
    frequencies[:, 1 : kinds + 1] = rng.dirichlet([2] * kinds, 4)
    inherited = [descend(parents, rng.integers(0, 2, (len(parents), 2))) for _ in range(4)]
    calls = np.array([rng.integers(1, kinds + 1, 2 * len(parents))[genes] for genes in inherited])
    calls[2, -1] = rng.integers(1, kinds + 1, 2)  # often a Mendelian error
    untyped = (rng.random(calls.shape[:2]) < missing) | (rng.random(len(parents)) < missing)
    untyped[0, -2:] = False
    calls[untyped] = 0
    position, affected = np.cumsum(rng.uniform(0.5, 30, 4)), rng.random(len(parents)) < 0.4
    affected[-2:] = True
    ours, errors = sharing_of(parents, calls, frequencies, position, error=error, affected=affected)
    vectors, posterior, expected_errors = brute_force(parents, calls, frequencies, position, error)
    assert errors.tolist() == expected_errors
    shared = np.array([[alleles_shared(parents, vector, *pair) for pair in ours.ibd.pairs] for vector in vectors])
    np.testing.assert_allclose(ours.ibd.values, np.stack([posterior @ (shared == n) for n in (0, 2)], -1), atol=1e-6)
    scores = np.array([s_all(descend(parents, vector)[affected]) for vector in vectors])
    np.testing.assert_allclose(
        ours.affected["ill"][0][0], posterior @ (scores - scores.mean()) / scores.std(), atol=1e-5
    )


def pieces_of(parents, max_bits):
    everyone = np.ones(len(parents), bool)
    families = families_of(pedigree_of(parents), everyone)
    return families, cut_families(families, Wanted(everyone, everyone), max_bits)


@pytest.mark.parametrize(("sibs", "max_bits"), [(9, 16), (10, 16), (23, 16), (40, 16), (7, 2), (7, 5)])
def test_pieces_hold_every_sib_pair_once(sibs, max_bits):
    _, pieces = pieces_of([FOUNDER] * 2 + [(0, 1)] * sibs, max_bits)
    assert sorted(pair for piece in pieces for pair in piece.pairs) == list(combinations(range(2, sibs + 2), 2))
    assert max(piece.bits for piece in pieces) <= max_bits
    assert all(piece.split == (2 * sibs - 2 > max_bits) for piece in pieces)


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_pieces_of_a_large_pedigree_hold_every_pair_of_relatives_with_its_kinship(seed):
    rng, parents, latest = np.random.default_rng(seed), [FOUNDER], [0]
    for _ in range(3):
        generation, latest = latest[:3], []
        for parent in generation * 2:  # each has two mates
            parents += [FOUNDER] + [(parent, len(parents))] * (children := rng.integers(1, 4))
            latest += range(len(parents) - children, len(parents))
    (family,), pieces = pieces_of(parents, 10)
    assert max(piece.bits for piece in pieces) <= 10
    relatives = family.can_differ(family.related(range(len(parents)), 1 / 64)[0])
    assert sorted(pair for piece in pieces for pair in piece.pairs) == sorted(relatives)
    for piece in pieces:
        own, whole = (tree.kinship[*tree.places(piece.pairs).T] for tree in (piece.tree, family))
        np.testing.assert_array_equal(own, whole)


def inherit(parents, markers, rng):
    """Meioses and SNPs, 1 cM apart."""
    meioses = np.logical_xor.accumulate(rng.random((markers, len(parents), 2)) < 0.01) ^ (
        rng.random((len(parents), 2)) < 0.5
    )
    calls = np.array([rng.integers(1, 3, 2 * len(parents))[descend(parents, bits.astype(int))] for bits in meioses])
    return meioses, calls, np.tile([0, 0.5, 0.5], (markers, 1)), np.arange(markers)


def test_forty_sibs_without_typed_parents_recover_their_true_sharing():
    parents = [FOUNDER] * 2 + [(0, 1)] * 40
    meioses, calls, *markers = inherit(parents, 120, np.random.default_rng(5))
    calls[:, :2] = 0
    ours, errors = sharing_of(parents, calls, *markers)
    pairs, values = ours.ibd.pairs, ours.ibd.values
    truth = (meioses[:, pairs[:, 0]] == meioses[:, pairs[:, 1]]).sum(axis=-1)
    assert len(pairs) == 780 and not errors.any()
    assert np.corrcoef((values[..., 1] - values[..., 0]).ravel(), truth.ravel())[0, 1] > 0.9


def test_thirty_half_sibs_recover_their_true_sharing():
    parents = [FOUNDER] * 31 + [(0, dam) for dam in range(1, 31)]
    meioses, calls, *markers = inherit(parents, 120, np.random.default_rng(6))
    calls[:, 1:31] = 0
    ibd = sharing_of(parents, calls, *markers)[0].ibd
    truth = meioses[:, ibd.pairs[:, 0], 0] == meioses[:, ibd.pairs[:, 1], 0]
    assert len(ibd.pairs) == 435 and not ibd.values[..., 1].any()
    assert np.corrcoef(1 - ibd.values[..., 0].ravel(), truth.ravel())[0, 1] > 0.85


def test_a_glaring_double_recombinant_is_not_believed():
    calls = np.tile([(1, 2), (3, 4), (1, 3), (1, 3)], (21, 1, 1))
    calls[10, 3] = 2, 3
    markers = np.tile([0, 0.25, 0.25, 0.25, 0.25], (21, 1)), np.arange(21) / 2
    believed, doubted = (sharing_of(SHAPES["three sibs"][:4], calls, *markers, error=e)[0] for e in (0.0, None))
    assert believed.ibd.values[10, 0, 1] == 0 and doubted.ibd.values[10, 0, 1] > 0.9


def test_markers_at_one_position_may_disagree():
    calls = np.array([[(1, 2), (3, 4), (1, 3), (1, 3)], [(1, 2), (3, 4), (1, 3), (2, 4)]])
    ours, _ = sharing_of([FOUNDER] * 2 + [(0, 1)] * 2, calls, np.tile([0, 0.25, 0.25, 0.25, 0.25], (2, 1)), [5, 5])
    assert ours.ibd.values[:, 0].tolist() == [[0, 1], [1, 0]]
