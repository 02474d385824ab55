"""What one run has found."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Verdict:
    label: str
    figure: float
    goal: str
    met: bool


@dataclass
class Report:
    """Prints each figure beside its goal as it is judged, and keeps it."""

    versions: dict[str, str] = field(default_factory=dict)
    # What each part measured, by the part's name.
    figures: dict[str, Any] = field(default_factory=dict)
    verdicts: list[Verdict] = field(default_factory=list)

    def at_least(self, label: str, figure: float, goal: float) -> None:
        self._judge(Verdict(label, figure, f"at least {goal:g}", figure >= goal))

    def at_most(self, label: str, figure: float, goal: float) -> None:
        self._judge(Verdict(label, figure, f"at most {goal:g}", figure <= goal))

    def under(self, label: str, figure: float, goal: float) -> None:
        self._judge(Verdict(label, figure, f"under {goal:g}", figure < goal))

    def missed(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not verdict.met]

    def _judge(self, verdict: Verdict) -> None:
        self.verdicts.append(verdict)
        print(f"  {verdict.label}: {verdict.figure:.2f} (goal: {verdict.goal}) {'met' if verdict.met else 'MISSED'}")
