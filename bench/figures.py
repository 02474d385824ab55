"""Summaries of timings."""

import statistics

# Some of `rate` (a second), `p50_ms` and `p99_ms`.
Figures = dict[str, float]


def percentiles(milliseconds: list[float]) -> Figures:
    ordered = sorted(milliseconds)
    return {"p50_ms": ordered[len(ordered) // 2], "p99_ms": ordered[len(ordered) * 99 // 100]}


def medians(rounds: list[Figures]) -> Figures:
    return {name: statistics.median(figures[name] for figures in rounds) for name in rounds[0]}


def show(label: str, figures: Figures) -> None:
    rate = f"{figures['rate']:>9,.0f} a second" if "rate" in figures else ""
    print(f"  {label:<34}{rate:<18}   p50 {figures['p50_ms']:6.2f} ms   p99 {figures['p99_ms']:6.2f} ms")
