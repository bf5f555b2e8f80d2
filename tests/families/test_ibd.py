"""IBD probabilities, against MERLIN and against brute force."""

from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qtlcli.data.alleles import Alleles
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.pedigree import Pedigree, Person
from qtlcli.linkage.ibd import ScanMarkers, assemble, batch_ibd, batches
from qtlcli.linkage.pieces import cut_pedigree

FIXTURES = Path(__file__).parent / "fixtures"
FOUNDER = (-1, -1)
SHAPES = {
    "three sibs": [FOUNDER, FOUNDER, (0, 1), (0, 1), (0, 1)],
    "half sibs": [FOUNDER, FOUNDER, FOUNDER, (0, 1), (0, 1), (0, 2), (0, 2)],
    "three generations": [FOUNDER, FOUNDER, (0, 1), (0, 1), FOUNDER, (2, 4), (2, 4)],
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


def ibd_of(parents, calls, frequencies, position, max_bits=16):
    """Our answer, and the markers with a Mendelian error."""
    people = [Person("f", str(row), *(str(p) if p >= 0 else "" for p in couple)) for row, couple in enumerate(parents)]
    where = GeneticMap([f"m{n}" for n in range(len(calls))], np.full(len(calls), "1"), np.array(position, float), "cM")
    alleles = Alleles(where, calls.astype(np.uint8), np.full(frequencies.shape, ""))
    groups = batches(cut_pedigree(Pedigree(people), alleles.typed().any(axis=0), max_bits))
    results = [batch_ibd(ScanMarkers(alleles, frequencies), group) for group in groups]
    errors = np.concatenate([result.impossible for result in results]).any(axis=0)
    return assemble(Pedigree(people), groups, results), errors


def descend(parents, meioses):
    """Each person's two founder genes, given a row of bits for each person."""
    genes = []
    for person, (couple, bits) in enumerate(zip(parents, meioses)):
        genes.append([2 * person, 2 * person + 1] if couple == FOUNDER else [genes[p][b] for p, b in zip(couple, bits)])
    return np.array(genes)


def brute_force(parents, calls, frequencies, position, pairs):
    """Every inheritance vector, every assignment of alleles to founder genes, and full transition matrices."""
    is_child = np.array([couple != FOUNDER for couple in parents])
    vectors = np.zeros((4 ** is_child.sum(), len(parents), 2), int)
    vectors[:, is_child] = np.reshape(list(product((0, 1), repeat=2 * is_child.sum())), (len(vectors), -1, 2))
    founder_genes = np.flatnonzero(np.repeat(~is_child, 2))
    assigned = np.zeros((3 ** len(founder_genes), 2 * len(parents)), int)
    assigned[:, founder_genes] = list(product((1, 2, 3), repeat=len(founder_genes)))
    genotypes = np.array([(1 << assigned[:, descend(parents, vector)]).sum(axis=-1) for vector in vectors])
    emissions, errors = [], []
    for seen, frequency in zip(calls, frequencies):
        fits = ((genotypes == (1 << seen).sum(axis=-1)) | (seen[:, 0] == 0)).all(axis=-1)
        emissions.append(
            fits @ frequency[assigned[:, founder_genes]].prod(axis=1) if fits.any() else np.ones(len(fits))
        )
        errors.append(not fits.any())
    flips = (vectors[:, None] != vectors).sum(axis=(2, 3))
    thetas = (1 - np.exp(-2 * np.diff(position) / 100)) / 2
    steps = [theta**flips * (1 - theta) ** (2 * is_child.sum() - flips) for theta in thetas]
    forward, backward = [emissions[0]], [np.ones(len(vectors))]
    for index in range(len(steps)):
        forward.append(forward[-1] @ steps[index] * emissions[index + 1])
        backward.insert(0, steps[-1 - index] @ (backward[0] * emissions[-1 - index]))
    posterior = np.array(forward) * backward
    shared = (vectors[:, pairs[:, 0]] == vectors[:, pairs[:, 1]]).sum(axis=-1)
    return np.stack([posterior @ (shared == n) / posterior.sum(axis=1, keepdims=True) for n in (0, 2)], -1), errors


@given(st.integers(0, 10_000), st.sampled_from(sorted(SHAPES)), st.sampled_from([0.0, 0.3, 0.6]))
def test_tiny_pedigrees_match_brute_force(seed, shape, missing):
    rng, parents = np.random.default_rng(seed), SHAPES[shape]
    frequencies = np.column_stack([np.zeros(4), rng.dirichlet([2, 2, 2], 4)])
    calls = np.array(
        [
            rng.integers(1, 4, 2 * len(parents))[descend(parents, rng.integers(0, 2, (len(parents), 2)))]
            for _ in range(4)
        ]
    )
    calls[2, -1] = rng.integers(1, 4, 2)  # often a Mendelian error
    untyped = (rng.random(calls.shape[:2]) < missing) | (rng.random(len(parents)) < missing)
    untyped[0, -2:] = False
    calls[untyped] = 0
    position = np.cumsum(rng.uniform(0.5, 30, 4))
    ours, errors = ibd_of(parents, calls, frequencies, position)
    expected, expected_errors = brute_force(parents, calls, frequencies, position, ours.pairs)
    np.testing.assert_allclose(ours.values, expected, atol=1e-6)
    assert errors.tolist() == expected_errors


@pytest.mark.parametrize(("sibs", "max_bits"), [(9, 16), (10, 16), (23, 16), (40, 16), (7, 2), (7, 5)])
def test_pieces_hold_every_pair_once(sibs, max_bits):
    pedigree = Pedigree([Person("f", str(sib), "dad", "mum") for sib in range(sibs)])
    pieces = cut_pedigree(pedigree, np.ones(sibs, bool), max_bits)
    assert sorted(pair for piece in pieces for pair in piece.pairs) == list(combinations(range(sibs), 2))
    assert max(piece.bits for piece in pieces) <= max_bits
    assert all(piece.split == (2 * sibs - 2 > max_bits) for piece in pieces)


def test_forty_sibs_without_typed_parents_recover_their_true_sharing():
    rng, parents, markers = np.random.default_rng(5), [FOUNDER] * 2 + [(0, 1)] * 40, 120
    meioses = np.logical_xor.accumulate(rng.random((markers, 42, 2)) < 0.01) ^ (rng.random((42, 2)) < 0.5)
    calls = np.array([rng.integers(1, 3, 84)[descend(parents, bits.astype(int))] for bits in meioses])
    calls[:, :2] = 0
    ours, errors = ibd_of(parents, calls, np.tile([0, 0.5, 0.5], (markers, 1)), np.arange(markers))
    truth = (meioses[:, ours.pairs[:, 0]] == meioses[:, ours.pairs[:, 1]]).sum(axis=-1)
    assert len(ours.pairs) == 780 and not errors.any()
    assert np.corrcoef((ours.values[..., 1] - ours.values[..., 0]).ravel(), truth.ravel())[0, 1] > 0.9


def test_markers_at_one_position_may_disagree():
    calls = np.array([[(1, 2), (3, 4), (1, 3), (1, 3)], [(1, 2), (3, 4), (1, 3), (2, 4)]])
    ours, _ = ibd_of([FOUNDER] * 2 + [(0, 1)] * 2, calls, np.tile([0, 0.25, 0.25, 0.25, 0.25], (2, 1)), [5, 5])
    assert ours.values[:, 0].tolist() == [[0, 1], [1, 0]]
