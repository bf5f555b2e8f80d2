"""An alternating decision tree as text, and as a drawing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from qtlcli.data.tree import DecisionNode, PredictionNode
from qtlcli.report.document import Figure
from qtlcli.report.style import BLUE, GREY, INK, PALE, RED, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

MOST_ROUNDS = 30  # that are drawn
_ROW, _LETTER, _ELLIPSE = 0.34, 0.075, 0.58  # inches


def tree_text(title: str, root: PredictionNode) -> str:
    """Each line gives the round, the test, and what is added for those who pass it and every test above it."""
    lines, waiting = [title, f"everyone: {root.value:+.3f}"], _branches(root, 1)
    while waiting:
        depth, decision, branch = waiting.pop()
        lines.append(f"{'|  ' * depth}({decision.round}) {decision.feature} {branch.answer}: {branch.value:+.3f}")
        waiting += _branches(branch, depth + 1)
    return "\n".join(lines) + "\n"


def _branches(node: PredictionNode, depth: int) -> list[tuple[int, DecisionNode, PredictionNode]]:
    return [(depth, decision, branch) for decision in node.decisions for branch in decision.branches][::-1]


@dataclass(frozen=True)
class _Box:
    """A node and its place: the left edge and the middle, in inches from the top left."""

    node: PredictionNode | DecisionNode
    text: str
    x: float
    y: float
    width: float
    children: list[_Box]

    def walk(self) -> Iterator[_Box]:
        yield self
        for child in self.children:
            yield from child.walk()


def _place(node: PredictionNode | DecisionNode, x: float, top: float) -> tuple[_Box, float]:
    """Lay out a subtree from left to right below `top`. Also returns its bottom."""
    below: list[PredictionNode] | list[DecisionNode]
    if isinstance(node, DecisionNode):
        text, below = f"{node.round}: {shorten(node.feature, 22)}", list(node.branches)
        width = 0.2 + _LETTER * len(text)
        gap = 0.3 + _LETTER * max(len(shorten(branch.answer, 18)) for branch in node.branches)
    else:
        text, below = f"{node.value:+.2f}", [d for d in node.decisions if d.round <= MOST_ROUNDS]
        width, gap = _ELLIPSE, 0.28
    children, bottom = [], top
    for child in below:
        box, bottom = _place(child, x + width + gap, bottom)
        children.append(box)
    y = (children[0].y + children[-1].y) / 2 if children else top + _ROW / 2
    return _Box(node, text, x, y, width, children), max(bottom, top + _ROW)


def tree_figure(name: str, caption: str, root: PredictionNode) -> Figure:
    top, bottom = _place(root, 0.1, 0.1)
    size = max(box.x + box.width for box in top.walk()) + 0.1, bottom + 0.1

    def draw(canvas: Canvas) -> None:
        from matplotlib.patches import Ellipse, Rectangle

        canvas.set_layout_engine("none")
        axes = canvas.add_axes((0, 0, 1, 1), xlim=(0, size[0]), ylim=(size[1], 0))
        axes.set_axis_off()
        for box in top.walk():
            middle, right = box.x + box.width / 2, box.x + box.width
            if isinstance(box.node, DecisionNode):
                axes.add_artist(Rectangle((box.x, box.y - 0.12), box.width, 0.24, fc=PALE, ec=INK, lw=0.8))
            else:
                colour = RED if box.node.value > 0 else BLUE
                axes.add_artist(Ellipse((middle, box.y), box.width, 0.27, fc="white", ec=colour, lw=1.2))
            axes.text(middle, box.y, box.text, ha="center", va="center_baseline", fontsize=8)
            for child in box.children:
                xs, ys = [right, right + 0.12, right + 0.12, child.x], [box.y, box.y, child.y, child.y]
                if isinstance(child.node, PredictionNode):
                    axes.plot(xs, ys, color=INK, lw=0.8)
                    axes.text(right + 0.18, child.y - 0.03, shorten(child.node.answer, 18), fontsize=7.5)
                else:
                    axes.plot([right, child.x], [box.y, child.y], color=GREY, lw=0.8, linestyle=(0, (3, 2)))

    return Figure(name, caption, size, draw)
