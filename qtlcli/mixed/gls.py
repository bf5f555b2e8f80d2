"""Generalised least squares for trait = fixed effects + kinship term + residual, with all effects fitted jointly."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qtlcli.lazy import lazy
from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.runs import slices
from qtlcli.threads import spread

_NO_VARIANCE = 1e-6
_ROWS = 128  # the fewest that one thread rotates at a time
_FEW_LINES = 500
_STEP = 0.5
_LOG_RATIOS = np.arange(-6, 8, _STEP)  # of the genetic variance to the residual one


class Rotation:
    """From lines to directions along which residuals are independent, whatever the ratio of the two variances."""

    def __init__(
        self,
        lines: int,
        *,
        gram: np.ndarray | None = None,
        markers: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        """The kinship is from `gram` (lines x lines), the inner products of dosages, or from the centred dosages of a
        few `markers` (markers x lines). Either is float32, and is overwritten. With neither, there is no kinship term.

        `weights` (lines) are relative residual precisions.
        """
        self.root = np.ones(lines, np.float32) if weights is None else np.sqrt(weights, dtype=np.float32)
        self.basis: Eigenbasis | None = None
        if gram is not None:
            gram -= gram.mean(axis=0)
            gram -= gram.mean(axis=1, keepdims=True)
            self.scale = float(gram.diagonal().mean())
            if self.scale > _NO_VARIANCE:
                gram *= self.root
                gram *= self.root[:, None]
                self.basis = Eigenbasis.of(gram, self.scale)
        elif markers is not None:
            self.scale = float(np.einsum("ij,ij->j", markers, markers).mean())
            if self.scale > _NO_VARIANCE:
                markers *= self.root / np.float32(np.sqrt(self.scale))
                self.basis = Eigenbasis.of_features(markers)[0]
        self.values = self.basis.values if self.basis else np.zeros(lines)

    @property
    def parent(self) -> Rotation:
        """The rotation that this one starts with."""
        return self

    def from_parent(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def rotate(self, rows: np.ndarray) -> np.ndarray:
        """From ... x lines to ... x directions, in float32."""
        return self.to_directions(rows.astype(np.float32, copy=False) * self.root)

    def to_directions(self, rows: np.ndarray) -> np.ndarray:
        """The same for rows that are weighted already."""
        return _in_parts(self.basis.to_directions, rows) if self.basis else rows

    def to_lines(self, rows: np.ndarray) -> np.ndarray:
        """The inverse of `to_directions`. Whitened residuals come back exchangeable, each mostly its own line's."""
        rows = rows.astype(np.float32, copy=False)
        return _in_parts(self.basis.to_lines, rows) if self.basis else rows

    @lazy
    def _candidates(self) -> tuple[int, np.ndarray, np.ndarray]:
        """How many directions come first that have no kinship. For each ratio: the others' precisions, and the log of
        the determinant."""
        flat = int(np.argmax(self.values > 0))
        relative = 1 + np.exp(_LOG_RATIOS)[:, None] * self.values[flat:]
        return flat, 1 / relative, np.log(relative).sum(axis=1)

    def _products(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Ratios x columns x rows: inner products over the directions, weighted by their precisions."""
        flat, precisions, _ = self._candidates
        weighted = (precisions[:, None] * columns[:, flat:]).reshape(-1, precisions.shape[1])
        varying = (weighted @ rows[:, flat:].T).reshape(-1, len(columns), len(rows))
        return varying + columns[:, :flat] @ rows[:, :flat].T

    def _profile(self, y: np.ndarray, design: np.ndarray) -> _Profile:
        plain, log_determinants = LeastSquares.of(y, design, np.ones(len(y))), self._candidates[2]
        columns = np.vstack([plain.basis.T, plain.residual / np.sqrt(plain.squares)])
        products = self._products(columns, columns)
        factor = np.linalg.cholesky(products + 1e-12 * np.eye(len(columns)))
        pivots = 2 * np.log(factor.diagonal(axis1=1, axis2=2))
        return _Profile(plain, columns, factor, log_determinants + pivots[:, :-1].sum(axis=1), pivots[:, -1])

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
        own, x, (flat, precisions, _) = self._profile(y, design), x.astype(float), self._candidates
        along = np.linalg.inv(own.factor) @ self._products(own.columns, x)
        squares = precisions @ (x[:, flat:] ** 2).T + np.einsum("ij,ij->i", x[:, :flat], x[:, :flat])
        left = np.maximum(squares - (along[:, :-1] ** 2).sum(axis=1), 1e-30)
        correlation, log_left = along[:, -1] / np.sqrt(left), np.log(left)
        log_rest = own.log_squares[:, None] + np.log(np.maximum(1 - correlation**2, 1e-12))
        at = _lowest(own.log_determinants[:, None] + log_left + (own.plain.freedom - 1) * log_rest)
        unit = np.exp(_between(own.log_squares[:, None] - log_left, at) / 2) * np.sqrt(own.plain.squares)
        return _between(correlation, at), unit

    def fit(self, y: np.ndarray, design: np.ndarray, ratio: float) -> LeastSquares:
        """With the variances held at that `ratio`."""
        return LeastSquares.of(y, design, (1 + ratio * self.values) ** -0.5)


def _in_parts(turn: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    lines = rows.shape[-1]
    if (parts := rows.size // lines // _ROWS) < 2 or lines < _FEW_LINES:
        return turn(rows)
    flat = rows.reshape(-1, lines)
    result = np.empty(flat.shape, np.float32)
    size = -(-len(flat) // max(2, parts // 4))
    spread(lambda own: np.copyto(result[own], turn(flat[own])), slices(len(flat), size))
    return result.reshape(rows.shape)


class ReducedRotation(Rotation):
    """For a kinship less some of its markers, without a new eigendecomposition of lines x lines.

    Only the leading directions are `turning`. That is exact if the rest have no variance, and in families they have
    little.
    """

    def __init__(self, parent: Rotation, markers: np.ndarray, turning: int) -> None:
        """`markers` (markers x directions) are centred dosages that the `parent` has rotated."""
        self._parent, self.root, self.basis = parent, parent.root, parent.basis
        self._rest = max(0, len(parent.values) - turning)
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

    plain: LeastSquares  # the fit with no kinship term
    columns: np.ndarray  # columns x directions: its basis and its unit residual
    factor: np.ndarray  # ratios x columns x columns: the Cholesky factor of their weighted products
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
    def of(cls, y: np.ndarray, design: np.ndarray, scale: np.ndarray) -> LeastSquares:
        """`design` is columns x directions, with columns of about equal length that need not be independent."""
        columns, whitened = design * scale, y * scale
        # With many lines and loci, this is ten times as fast as a singular value decomposition.
        squares, turn = np.linalg.eigh(columns @ columns.T)
        kept = squares > 1e-10 * squares[-1]
        basis = columns.T @ (turn[:, kept] / np.sqrt(squares[kept]))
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
