"""Draws the comparison with the peers, through gnuplot."""

import subprocess
from collections.abc import Iterator

from figures import Figures
from peers import TITLES

OURS, THEIRS, FAINT_INK = "#1f6feb", "#a8b1bb", "#59636e"
UNITS = {"keyed": "writes", "writes": "writes", "agent": "pairs", "reads": "reads"}
# Across the chart, in which each measure's longest bar ends at 1.
LEFT_EDGE, NAMES_AT, P50_AT, P99_AT = -0.5, -0.02, 1.42, 1.66
ROW_PIXELS = 26


def panel(top: int, title: str, systems: dict[str, Figures]) -> Iterator[str]:
    """A bar for each system's rate, with its latencies in two columns beside it."""
    fastest = max(figures["rate"] for figures in systems.values())
    yield f'set label "{{/:Bold {title}}}" at {LEFT_EDGE},{top}'
    for place, heading in ((P50_AT, "p50"), (P99_AT, "p99")):
        yield f'set label "{heading}" at {place},{top} right textcolor "{FAINT_INK}"'
    for row, (system, figures) in enumerate(systems.items(), top + 1):
        length = figures["rate"] / fastest
        colour = OURS if system.startswith("kslate") else THEIRS
        yield f'set object rectangle from 0,{row - 0.35} to {length},{row + 0.35} fc "{colour}" fs solid noborder'
        yield f'set label "{system}" at {NAMES_AT},{row} right'
        yield f'set label "{figures["rate"]:,.0f}" at {length + 0.02},{row}'
        for place, name in ((P50_AT, "p50_ms"), (P99_AT, "p99_ms")):
            yield f'set label "{figures[name]:.1f} ms" at {place},{row} right textcolor "{FAINT_INK}"'


def svg(results: dict[str, dict[str, Figures]]) -> str:
    """`results` holds each system's medians, by measure."""
    drawing: list[str] = []
    rows = 0
    for name, unit in UNITS.items():
        drawing += panel(rows, f"{TITLES[name]}: {unit} a second", results[name])
        rows += len(results[name]) + 2
    script = [
        f'set terminal svg size 760,{rows * ROW_PIXELS} font "sans-serif,13" background "white" name "Performance"',
        "unset border; unset tics; unset key",
        *drawing,
        f"plot [{LEFT_EDGE}:{P99_AT}] [{rows - 1.5}:-0.5] NaN",
    ]
    return subprocess.check_output(["gnuplot"], input="\n".join(script), text=True)
