"""The interest graph and the quality chart, as PNG files. Import this late: it loads matplotlib."""

import io
import math
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from threading import Lock

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter

from bot.conversation.i18n import Words, shorten

# What stays legible on a phone.
MOST_ENTITIES = 20
MOST_PEOPLE = 8

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = {
    "Person": "#D55E00",
    "Location": "#009E73",
    "Organization": "#0072B2",
    "Product": "#E69F00",
    "Event": "#CC79A7",
    "Character": "#56B4E9",
    "Thing": "#7A7A7A",
}
_INK, _FAINT = "#1F2933", "#7B8794"
_PEOPLE_X, _ENTITIES_X = 2.35, 4.55
_WIDTH, _ROW, _TOP, _BOTTOM = 8.0, 0.4, 1.05, 0.75  # Inches.
_DPI, _POINTS_PER_INCH = 135, 72

# matplotlib shares its fonts between figures, and they are not thread-safe.
_drawing = Lock()


@dataclass(frozen=True)
class Node:
    name: str
    type: str
    weight: float
    sources: Mapping[str, float]
    """The part of the weight that comes from each person, by what the picture calls them."""


def interest_graph(words: Words, nodes: Sequence[Node], total: int) -> bytes:
    """People on the left, the entities that they name on the right, strongest first."""
    shown = sorted(nodes, key=lambda node: -node.weight)[:MOST_ENTITIES]
    people = _people(shown)
    rows = max(len(shown), len(people), 4)
    height = _TOP + rows * _ROW + _BOTTOM
    top_weight = max((node.weight for node in shown), default=0.0) or 1.0

    def level(place: int, count: int) -> float:
        return height - _TOP - (place + 0.5) * rows * _ROW / count

    with _drawing:
        figure = Figure(figsize=(_WIDTH, height), dpi=_DPI)
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(0, height))
        axes.set_axis_off()
        note = words.text("picture.some" if total > len(shown) else "picture.all", shown=len(shown), count=total)
        axes.text(0.35, height - 0.5, words.text("picture.title"), size=19, weight="bold", color=_INK)
        axes.text(0.35, height - 0.8, note, size=10.5, color=_FAINT)
        levels = {person: level(place, len(people)) for place, person in enumerate(people)}
        for person, y in levels.items():
            axes.plot(_PEOPLE_X, y, "o", markersize=9, color=_INK)
            label = shorten(_drawable(person), 20)
            size = _size_to_fit([label], 12, _PEOPLE_X - 0.3)
            axes.text(_PEOPLE_X - 0.16, y, label, size=size, ha="right", va="center", color=_INK, parse_math=False)
        for place, node in enumerate(shown):
            y, colour = level(place, len(shown)), _COLOURS.get(node.type, _COLOURS["Thing"])
            for person, part in node.sources.items():
                if person in levels and part > 0:
                    axes.add_patch(_edge(levels[person], y, min(1.0, part / top_weight), colour))
            axes.plot(_ENTITIES_X, y, "o", markersize=7 + 15 * math.sqrt(node.weight / top_weight), color=colour)
            lines = textwrap.wrap(shorten(_drawable(node.name), 54), 28, max_lines=2, placeholder="…")
            size = _size_to_fit(lines, 13 if len(lines) < 2 else 10.5, _WIDTH - _ENTITIES_X - 0.4)
            axes.text(_ENTITIES_X + 0.26, y, "\n".join(lines), size=size, va="center", color=_INK, parse_math=False)
        keys = [
            Line2D([], [], marker="o", linestyle="", color=colour, label=words.text(f"type.{kind}"))
            for kind, colour in _COLOURS.items()
            if any(node.type == kind for node in shown)
        ]
        if keys:
            axes.legend(handles=keys, loc="lower center", ncols=7, frameon=False, handletextpad=0, columnspacing=0.7)
        return _png(figure)


def _people(nodes: Sequence[Node]) -> list[str]:
    """The main sources, each near the entities that they name, so that few edges cross."""
    names = dict.fromkeys(person for node in nodes for person, part in node.sources.items() if part > 0)
    parts = {person: [max(0.0, node.sources.get(person, 0.0)) for node in nodes] for person in names}
    main = sorted(parts, key=lambda person: -sum(parts[person]))[:MOST_PEOPLE]
    return sorted(main, key=lambda one: sum(place * part for place, part in enumerate(parts[one])) / sum(parts[one]))


def _size_to_fit(lines: Sequence[str], size: float, inches: float) -> float:
    font = FontProperties(size=size)
    widest = max(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines)
    return size * min(1.0, inches * _POINTS_PER_INCH / max(widest, 1))


def _edge(start: float, end: float, strength: float, colour: str) -> PathPatch:
    middle = (_PEOPLE_X + _ENTITIES_X) / 2
    points = [(_PEOPLE_X, start), (middle, start), (middle, end), (_ENTITIES_X, end)]
    curve = Path(points, [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4])
    return PathPatch(curve, fill=False, color=colour, linewidth=0.6 + 6 * strength, alpha=0.25 + 0.35 * strength)


def quality_chart(words: Words, days: Sequence[date], series: Mapping[str, Sequence[float | None]]) -> bytes:
    """A line for each measure, between 0 and 1."""
    # Each is thinner than the one before, so that lines which coincide can all be seen.
    styles = (("#009E73", "o", 4.0), ("#0072B2", "s", 2.2), ("#E69F00", "^", 1.4))
    with _drawing:
        figure = Figure(figsize=(_WIDTH, 4.6), dpi=_DPI)
        axes = figure.add_axes((0.09, 0.2, 0.87, 0.64), ylim=(-0.04, 1.04), xlim=(-0.5, len(days) - 0.5))
        figure.text(0.045, 0.9, words.text("picture.chart"), size=17, weight="bold", color=_INK)
        for (name, values), (colour, marker, width) in zip(series.items(), styles, strict=False):
            if points := [(place, value) for place, value in enumerate(values) if value is not None]:
                axes.plot(*zip(*points, strict=True), marker=marker, ms=3 + 2 * width, c=colour, lw=width, label=name)
        marked = range(len(days) - 1, -1, -math.ceil(len(days) / 7))
        axes.set_xticks(marked, [words.day(days[place], "d MMM") for place in marked])
        axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: words.percent(round(share, 2))))
        axes.tick_params(length=0, labelsize=11, labelcolor=_INK)
        axes.grid(axis="y", color="#E4E7EB")
        axes.set_frame_on(False)
        figure.legend(loc="lower center", ncols=3, frameon=False, fontsize=12)
        return _png(figure)


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    return file.getvalue()


@cache
def _glyphs() -> frozenset[int]:
    return frozenset(get_font(findfont("DejaVu Sans")).get_charmap())


def _drawable(name: str) -> str:
    """The name without what the font would draw as empty boxes. The list under the picture has it whole."""
    letters = (
        character if ord(character) in _glyphs() else "…" if character.isalpha() else " "
        for character in unicodedata.normalize("NFC", name)
    )
    text = " ".join("".join(letters).split())
    while "……" in text:
        text = text.replace("……", "…")
    return text or "…"
