"""Draws the comparison with the peers."""

import io
import re
from typing import Any

import matplotlib  # type: ignore[import-not-found]
from figures import Figures
from matplotlib.figure import Figure  # type: ignore[import-not-found]
from peers import TITLES

OURS, THEIRS, INK, FAINT_INK = "#1f6feb", "#a8b1bb", "#1f2328", "#59636e"
UNITS = {"writes": "writes", "agent": "pairs", "reads": "reads"}
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "kslate", "font.size": 10, "text.color": INK}
# Across a panel, whose longest bar ends at 1.
NAMES_AT, LEFT_EDGE, P50_AT, P99_AT = -0.02, -0.48, 1.42, 1.66


def draw_panel(axes: Any, title: str, systems: dict[str, Figures]) -> None:
    """A bar for each system's rate, with its latencies in two columns beside it."""
    fastest = max(figures["rate"] for figures in systems.values())
    axes.text(LEFT_EDGE, -1, title, va="center", weight="bold")
    for place, heading in ((P50_AT, "p50"), (P99_AT, "p99")):
        axes.text(place, -1, heading, ha="right", va="center", color=FAINT_INK)
    for row, (system, figures) in enumerate(systems.items()):
        length = figures["rate"] / fastest
        axes.barh(row, length, height=0.7, color=OURS if system.startswith("kslate") else THEIRS)
        axes.text(NAMES_AT, row, system, ha="right", va="center")
        axes.text(length + 0.02, row, f"{figures['rate']:,.0f}", va="center")
        for place, name in ((P50_AT, "p50_ms"), (P99_AT, "p99_ms")):
            axes.text(place, row, f"{figures[name]:.1f} ms", ha="right", va="center", color=FAINT_INK)
    axes.set(xlim=(LEFT_EDGE, P99_AT), ylim=(len(systems) - 0.5, -1.5))
    axes.set_axis_off()


def svg(results: dict[str, dict[str, Figures]]) -> str:
    """`results` holds each system's medians, by measure."""
    rows = [len(results[name]) + 1 for name in UNITS]
    text = io.StringIO()
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8, 0.36 * sum(rows)), facecolor="white")
        panels = figure.subplots(len(UNITS), height_ratios=rows)
        figure.subplots_adjust(left=0.025, right=0.975, top=0.975, bottom=0.035, hspace=0.2)
        for axes, (name, unit) in zip(panels, UNITS.items(), strict=True):
            draw_panel(axes, f"{TITLES[name]}: {unit} a second", results[name])
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    drawing = text.getvalue()
    drawing = re.sub(r' xmlns:xlink="[^"]*"', "", drawing[drawing.index("<svg") :])
    # Matplotlib names a font that few browsers have, and some versions add no fallback.
    return re.sub(r"'DejaVu Sans'[^;\"]*", "sans-serif", drawing)
