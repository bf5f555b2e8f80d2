"""An alternating decision tree as people read it."""

from dataclasses import dataclass, field


@dataclass
class PredictionNode:
    """Adds `value` to the score of everyone who reaches it, and sends them on to all of its `decisions`."""

    answer: str  # '= 1' or '< 2.5'; '' at the root
    value: float
    decisions: list[DecisionNode] = field(default_factory=list)


@dataclass
class DecisionNode:
    round: int  # the first that chose it, from 1
    feature: str
    branches: tuple[PredictionNode, PredictionNode]
