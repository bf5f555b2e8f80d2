"""The ways round a lines x lines eigendecomposition, against that and against plain algebra."""

import numpy as np
import pytest

from qtlcli.mixed.reflection import Reflection


@pytest.mark.parametrize("rank", [1, 7, 39, 40])
def test_a_reflection_completes_an_orthonormal_basis(rank):
    vectors = np.linalg.qr(np.random.default_rng(rank).normal(size=(40, rank)))[0].T.astype(np.float32)
    reflection, identity = Reflection(vectors), np.eye(40, dtype=np.float32)
    whole = reflection.to_directions(identity).T
    np.testing.assert_allclose(whole @ whole.T, identity, atol=1e-4)
    np.testing.assert_array_equal(whole[-rank:], vectors)
    np.testing.assert_allclose(reflection.to_lines(identity), whole, atol=1e-4)
