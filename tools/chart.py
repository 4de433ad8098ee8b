"""Draws how many times better Ramjet did than its rivals, as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

WIDTH = 860
ROW_HEIGHT = 24
LABEL_WIDTH = 400
TICKS = (0.25, 0.5, 1, 2, 5, 10, 20, 50)


@dataclass(frozen=True)
class Bar:
    label: str
    times_better: float
    met: bool


def _x_of(factor: float) -> float:
    """The scale is logarithmic, and a bar ends at its edge."""
    share = math.log(factor / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return round(LABEL_WIDTH + (WIDTH - LABEL_WIDTH - 24) * min(max(share, 0), 1), 1)


def to_svg(bars: Sequence[Bar]) -> str:
    top = 2 * ROW_HEIGHT
    bottom = top + len(bars) * ROW_HEIGHT
    parts = [
        f"<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {bottom + 32}' "
        f"width='{WIDTH}' font-family='sans-serif' font-size='13' fill='#222'>",
        "<rect width='100%' height='100%' fill='white'/>",
        "<text x='16' y='28' font-size='15'>How many times better Ramjet does. "
        "Solid: the target is met. Hollow: it is missed.</text>",
    ]
    for tick in TICKS:
        colour = "#555" if tick == 1 else "#e2e2e2"
        parts.append(f"<path d='M{_x_of(tick)} {top}V{bottom}' stroke='{colour}'/>")
        parts.append(
            f"<text x='{_x_of(tick)}' y='{bottom + 18}' text-anchor='middle'>{tick}x</text>"
        )
    for index, bar in enumerate(bars):
        y = top + index * ROW_HEIGHT
        label = escape(bar.label)
        parts.append(f"<text x='{LABEL_WIDTH - 12}' y='{y + 16}' text-anchor='end'>{label}</text>")
        outline = f"M{_x_of(1)} {y + 5}H{_x_of(bar.times_better)}v14H{_x_of(1)}z"
        fill = "#0072b2" if bar.met else "white"
        parts.append(f"<path d='{outline}' stroke='#0072b2' fill='{fill}'/>")
    return "\n".join([*parts, "</svg>\n"])
