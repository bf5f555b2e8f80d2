"""Format 2 of the model file, written out. These names are the format: the classes that predict may change freely.

An `Array` is the name of a .npy file in the zip. Arrays are named by their content, so one that is shared is stored
once. The format grows only by fields with a default, and by new kinds of fit. Any other change needs a new number,
and a migration.
"""

from typing import Literal

from msgspec import Struct

FORMAT = 2
Array = str


class Entry(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A reader refuses a field that it does not know, as the predictions might depend on it."""


class Markers(Entry, frozen=True, kw_only=True):
    names: list[str]
    alleles: list[list[str]]  # markers x 2: of a call of 0, and of 240
    chromosome: list[str]
    position: Array  # float64
    unit: str  # 'cM', 'bp', or '' if not known
    heterozygosity: float


class Imputation(Entry, frozen=True, kw_only=True):
    """One entry a marker, on the scale of calls, from 0 to 240."""

    flipped: Array  # bool: 0 is the homozygote of the minor allele
    mean: Array  # float64, once oriented
    classes: Array  # int64: bit i is set if the class i x step was seen
    step: int
    neighbours: Array  # int64, 2 x markers: before and after, or -1
    correlations: Array  # float64, 2 x markers: with those
    centre: Array  # float64
    spread: Array  # float64
    is_cross: bool
    cross: Literal["dh", "bc", "ril", "f2"] | None = None  # by whose hidden Markov model missing calls are imputed
    sex_linked: Array | None = None  # bool: these are imputed from their flanks all the same


class TrainingLines(Entry, frozen=True, kw_only=True):
    calls: Array  # uint8, markers x lines; 255 is missing. Batches share it, and each has these rows and columns
    markers: Array  # int64
    lines: Array  # int64
    gram: Array | None = None  # float32, its lines x the same: inner products of their centred dosages
    ids: list[str] | None = None  # only where predicting looks a line's own records up


class GenotypeFrequencies(Entry, frozen=True, kw_only=True):
    frequencies: Array  # float64, markers x classes
    most_surprise: float


class LinearFit(Entry, frozen=True, kw_only=True, tag="linear", tag_field="kind"):
    learner: str
    selected: bool
    cost: float
    epsilon: float
    markers: Array  # int64
    weights: Array  # float64, outputs x (its markers + 1)
    residuals: Array  # float64, sorted


class Transformation(Entry, frozen=True, kw_only=True):
    mean: float
    sd: float
    curvature: float
    log_mean: float
    log_sd: float


class LineKernel(Entry, frozen=True, kw_only=True, tag="lines", tag_field="by"):
    """A line's features are its centred kinships with the training lines, times their root weights."""

    kind: Literal["additive", "radial"]
    norms: Array  # float64, lines
    means: Array  # float64, lines
    scale: float


class MarkerKernel(Entry, frozen=True, kw_only=True, tag="markers", tag_field="by"):
    """A line's features are its centred dosages less `centre`, over the root of `mean_norm`."""

    mean_norm: float
    centre: Array  # float32, markers


class KinshipTerm(Entry, frozen=True, kw_only=True):
    """Without directions, they follow from the training lines' calls and the ratio."""

    kernel: LineKernel | MarkerKernel
    variance: float
    coefficients: Array  # float32, draws x features
    ratio: float | None = None  # of the residual variance to that one
    directions: Array | None = None  # float32, directions x features
    learned: Array | None = None  # float64, directions
    weights: Array | None = None  # float64, training lines
    marker_scale: Array | None = None  # float32, markers: by which the centred dosages are multiplied
    confirmed: float = 0.0  # the share of the non-additive part that replicates show to be genetic


class TestedLines(Entry, frozen=True, kw_only=True):
    """One entry a training line: what its own records say of it."""

    measured: Array  # bool: it has one of this trait
    mean: Array  # float64, as are the others
    variance: Array
    genetic_error: Array


class Interactions(Entry, frozen=True, kw_only=True):
    """Added to a prediction: `slopes` times a line's scores, and `coefficients` times (exp(-d) + exp(-3d)) / 2.

    Its scores are `axes` times its features in a marker kernel, and d is half their squared distance from each
    training line's.
    """

    axes: Array  # float32, components x features
    codes: Array  # int8, training lines x components: their scores, in steps
    steps: Array  # float32, components
    coefficients: Array  # float32, training lines
    slopes: Array  # float32, components
    gain: float  # by which a new line's variance falls


class GenomicFit(Entry, frozen=True, kw_only=True, tag="genomic", tag_field="kind"):
    """Draw 0 is the posterior mean, and the variance among the others is the posterior variance.

    With marker effects alone, a fit needs no training lines, and its draws hold a covariance of low rank.
    """

    transformation: Transformation
    kinship: KinshipTerm | None
    effects: Array | None  # float32, draws x markers: of a change from one homozygote to the minor allele's
    unexplained: float
    errors: Array  # float64: sorted and standardised; empty where they are normal
    unmarked: float  # as much of `unexplained` as is genetic
    marker_variance: float
    thresholds: Array | None = None  # float64, classes - 1: on a liability
    markers: Array | None = None  # int64: of a panel, whose effects are for these alone
    pairs: Array | None = None  # float64, square: the weights of products among its first markers
    tested: TestedLines | None = None
    interactions: Interactions | None = None


class Trait(Entry, frozen=True, kw_only=True):
    name: str
    values: Array  # float64: the training lines', sorted
    ranks: int
    fit: LinearFit | GenomicFit
    caution: str
    by_class: bool = False  # each distinct value is a rank


class TraitCovariance(Entry, frozen=True, kw_only=True):
    genetic: Array  # float64, traits x traits
    residual: Array


class StandIn(Entry, frozen=True, kw_only=True):
    marker: str
    alleles: list[str]  # that go with the panel marker's two
    r2: float


class Batch(Entry, frozen=True, kw_only=True):
    """Traits that share their markers and training lines."""

    markers: Markers
    imputation: Imputation
    traits: list[Trait]
    lines: TrainingLines | None = None
    frequencies: GenotypeFrequencies | None = None
    covariance: TraitCovariance | None = None  # where the traits were fitted together
    stand_ins: list[list[StandIn]] | None = None  # by marker, for a panel


class LinkedPairs(Entry, frozen=True, kw_only=True):
    """One entry a pair of markers, by name. They show whether a new file counts the same alleles."""

    first: list[str]
    second: list[str]
    correlation: list[float]
    discordance: list[float]


class Index(Entry, frozen=True, kw_only=True):
    format: int
    qtlcli: str  # the version that wrote it
    model: str
    coding: str
    beta: float
    max_width: int | None
    adjusted_for: list[str]
    traits: list[str]
    scores: dict[str, dict[str, float]]
    batches: list[Batch]
    linked: LinkedPairs
