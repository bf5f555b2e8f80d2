"""Generalised least squares for trait = fixed effects + kinship term + residual, with all effects fitted jointly."""

from dataclasses import dataclass

import numpy as np

from qtlcli.lazy import lazy
from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.mixed.fixed import orthonormal_basis
from qtlcli.runs import as_slice, chunks
from qtlcli.threads import spread

_LEADING = 800
_ROWS = 500  # that one thread rotates at a time
_STEP = 0.5
_LOG_RATIOS = np.arange(-6, 8, _STEP)  # of the genetic variance to the residual one


class Rotation:
    """From lines to directions along which residuals are independent, whatever the ratio of the two variances."""

    def __init__(self, lines: int, *, gram: np.ndarray | None = None, weights: np.ndarray | None = None) -> None:
        """`gram` (lines x lines, float32) holds inner products of dosages, and is overwritten. With none, there is no
        kinship term. `weights` (lines) are relative residual precisions."""
        self.root = np.ones(lines, np.float32) if weights is None else np.sqrt(weights, dtype=np.float32)
        self.basis: Eigenbasis | None = None
        if gram is not None:
            gram -= gram.mean(axis=0)
            gram -= gram.mean(axis=1, keepdims=True)
            self.scale = float(gram.diagonal().mean())
            if self.scale > 1e-6:
                gram *= self.root
                gram *= self.root[:, None]
                self.basis = Eigenbasis.of(gram, self.scale)
        self.values = self.basis.values if self.basis else np.zeros(lines)

    @property
    def parent(self) -> "Rotation":
        """The rotation that this one starts with."""
        return self

    def from_parent(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def rotate(self, rows: np.ndarray) -> np.ndarray:
        """From ... x lines to ... x directions, in float32."""
        return self.to_directions(rows.astype(np.float32, copy=False) * self.root)

    def to_directions(self, rows: np.ndarray) -> np.ndarray:
        """The same for rows that are weighted already."""
        return _product(rows, self.basis.vectors.T) if self.basis else rows

    def to_lines(self, rows: np.ndarray) -> np.ndarray:
        """The inverse of `to_directions`. Whitened residuals come back exchangeable, each mostly its own line's."""
        rows = rows.astype(np.float32, copy=False)
        return _product(rows, self.basis.vectors) if self.basis else rows

    @lazy
    def _candidates(self) -> tuple[np.ndarray, np.ndarray]:
        relative = 1 + np.exp(_LOG_RATIOS)[:, None] * self.values
        return 1 / relative, np.log(relative).sum(axis=1)

    def _profile(self, y: np.ndarray, design: np.ndarray) -> "_Profile":
        precisions, log_determinants = self._candidates
        plain = LeastSquares.of(y, design, np.ones(len(y)))
        columns = np.vstack([plain.basis.T, plain.residual / np.sqrt(plain.squares)])
        weighted = precisions[:, None] * columns
        products = (weighted.reshape(-1, len(y)) @ columns.T).reshape(-1, len(columns), len(columns))
        factor = np.linalg.cholesky(products + 1e-12 * np.eye(len(columns)))
        pivots = 2 * np.log(factor.diagonal(axis1=1, axis2=2))
        return _Profile(plain, weighted, factor, log_determinants + pivots[:, :-1].sum(axis=1), pivots[:, -1])

    def reml_ratio(self, y: np.ndarray, design: np.ndarray) -> float:
        """Genetic over residual variance, for `y` (directions) and the fixed `design` (columns x directions)."""
        if not self.basis:
            return 0.0
        own = self._profile(y, design)
        at = _lowest((own.log_determinants + own.plain.freedom * own.log_squares)[:, None])
        return float(np.exp(_LOG_RATIOS[0] + _STEP * at[0])) if at[0] else 0.0

    def each_with_own_ratio(self, y: np.ndarray, design: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Adds each row of `x` (markers x directions) to the `design` in turn, and estimates the variances anew.

        Returns each one's partial correlation with `y`, and the effect that a correlation of 1 would mean.
        """
        own, x = self._profile(y, design), x.astype(float)
        products = (own.weighted.reshape(-1, len(y)) @ x.T).reshape(len(_LOG_RATIOS), -1, len(x))
        along = np.linalg.inv(own.factor) @ products
        left = np.maximum(self._candidates[0] @ (x**2).T - (along[:, :-1] ** 2).sum(axis=1), 1e-30)
        correlation, log_left = along[:, -1] / np.sqrt(left), np.log(left)
        log_rest = own.log_squares[:, None] + np.log(np.maximum(1 - correlation**2, 1e-12))
        at = _lowest(own.log_determinants[:, None] + log_left + (own.plain.freedom - 1) * log_rest)
        unit = np.exp(_between(own.log_squares[:, None] - log_left, at) / 2) * np.sqrt(own.plain.squares)
        return _between(correlation, at), unit

    def fit(self, y: np.ndarray, design: np.ndarray, ratio: float) -> "LeastSquares":
        """With the variances held at that `ratio`."""
        return LeastSquares.of(y, design, (1 + ratio * self.values) ** -0.5)


def _product(rows: np.ndarray, square: np.ndarray) -> np.ndarray:
    if rows.size <= _ROWS * len(square) or len(square) < _ROWS:
        return rows @ square
    flat = rows.reshape(-1, len(square))
    result = np.empty(flat.shape, np.result_type(rows, square))
    spread(lambda own: np.matmul(flat[own], square, out=result[own]), map(as_slice, chunks(range(len(flat)), _ROWS)))
    return result.reshape(rows.shape)


class ReducedRotation(Rotation):
    """For a kinship less some of its markers, without a new eigendecomposition of lines x lines.

    Only the leading directions turn, so it is exact up to that many lines. In families, the rest have little variance.
    """

    def __init__(self, parent: Rotation, markers: np.ndarray) -> None:
        """`markers` (markers x directions) are centred dosages that the `parent` has rotated."""
        self._parent, self.root, self.basis = parent, parent.root, parent.basis
        self._rest = max(0, len(parent.values) - _LEADING)
        rest, leading = np.split(markers, [self._rest], axis=1)
        whole = np.diag(parent.scale * parent.values[self._rest :]).astype(np.float32)
        self._inner = Eigenbasis.of(whole - leading.T @ leading, parent.scale)
        left = parent.values[: self._rest] - np.einsum("ij,ij->j", rest, rest) / parent.scale
        self.values = np.concatenate([left.clip(0), self._inner.values])

    @property
    def parent(self) -> Rotation:
        return self._parent

    def from_parent(self, rows: np.ndarray) -> np.ndarray:
        return self._turned(rows, self._inner.vectors.T)

    def to_directions(self, rows: np.ndarray) -> np.ndarray:
        return self.from_parent(self._parent.to_directions(rows))

    def to_lines(self, rows: np.ndarray) -> np.ndarray:
        return self._parent.to_lines(self._turned(rows, self._inner.vectors))

    def _turned(self, rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        return np.concatenate([rows[..., : self._rest], rows[..., self._rest :] @ matrix], axis=-1)


@dataclass(frozen=True)
class _Profile:
    """A model's restricted likelihood, in parts, with one entry for each candidate ratio."""

    plain: "LeastSquares"  # the fit with no kinship term
    weighted: np.ndarray  # ratios x columns x directions: its basis and its unit residual, times the precisions
    factor: np.ndarray  # ratios x columns x columns: the Cholesky factor of their products
    log_determinants: np.ndarray
    log_squares: np.ndarray  # of the residual, relative to the plain fit's


def _around(values: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The value, slope and curvature of the parabola through each column (of ratios x columns) at an inner row."""
    before, at, after = values[index + np.arange(-1, 2)[:, None], np.arange(len(index))]
    return at, (after - before) / 2, before - 2 * at + after


def _lowest(deviance: np.ndarray) -> np.ndarray:
    """Where each column (of ratios x columns) is least, as a fractional row."""
    best = deviance.argmin(axis=0)
    inner = best.clip(1, len(deviance) - 2)
    _, slope, curvature = _around(deviance, inner)
    return np.where(best == inner, best - slope / np.maximum(curvature, 1e-12), best)


def _between(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    inner = np.rint(at).astype(int).clip(1, len(values) - 2)
    value, slope, curvature = _around(values, inner)
    return value + (at - inner) * (slope + (at - inner) * curvature / 2)


@dataclass(frozen=True)
class LeastSquares:
    """A fit on whitened data: each direction is multiplied by its `scale`."""

    scale: np.ndarray  # directions
    basis: np.ndarray  # directions x rank: orthonormal, and spans the fixed effects
    residual: np.ndarray  # directions
    squares: float  # of the residual

    @classmethod
    def of(cls, y: np.ndarray, design: np.ndarray, scale: np.ndarray) -> "LeastSquares":
        """`design` is columns x directions, with columns of about equal length that need not be independent."""
        basis, whitened = orthonormal_basis((design * scale).T), y * scale
        residual = whitened - basis @ (whitened @ basis)
        return cls(scale, basis, residual, max(float(residual @ residual), 1e-30))

    @property
    def freedom(self) -> int:
        return len(self.residual) - self.basis.shape[1]

    def added(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The effects and standard errors of further `columns` (columns x directions), were they fitted too."""
        whitened = columns * self.scale
        left = whitened - whitened @ self.basis @ self.basis.T
        inverse, products = np.linalg.pinv(left @ left.T, 1e-8, hermitian=True), left @ self.residual
        effects = inverse @ products
        variance = max(self.squares - effects @ products, 0) / max(self.freedom - len(columns), 1)
        return effects, np.sqrt(variance * inverse.diagonal())
