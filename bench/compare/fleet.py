"""The scripted agents and the planner. A seed fixes all that they do, apart from what the store answers."""

import random
from collections import Counter
from dataclasses import dataclass
from functools import partial

from .clock import Clock
from .referee import Applied, Called, Counts, Decided, Event, Planned, judge
from .work import PARTS, System, Task

CALL_TICKS = 1
THINK_TICKS = (200, 600)
IDLE_TICKS = 400
LEASE_TICKS = 1000
STALL_TICKS = 2000
RESTART_TICKS = 400
# A run that takes longer than this for each job is making no progress.
MOST_TICKS_PER_JOB = 20_000
# The planner changes this share of the plans, up to this long after the first decision on the job begins.
REPLAN_CHANCE = 0.3
REPLAN_TICKS = 800


@dataclass(frozen=True)
class Kind:
    """Copies start at the same tick. The chances are for each decision."""

    name: str
    copies: int = 1
    slowness: int = 1
    stall_chance: float = 0
    crash_chance: float = 0


KINDS = (Kind("duplicated", copies=2), Kind("slow", slowness=3, stall_chance=0.3), Kind("crashing", crash_chance=0.2))


@dataclass
class _Agent:
    part: str
    kind: Kind
    faults: random.Random
    # Its latest decision, until that is found in the store.
    pending: Decided | None = None


class Fleet:
    """Makes one run. The system must call `before_call` ahead of each of its round trips."""

    def __init__(self, seed: int, jobs: int) -> None:
        self._seed = seed
        self._jobs = [f"{number:04}" for number in range(jobs)]
        self._clock = Clock(self._look_for_result)
        self._history: list[Event] = []
        self._undone = {Task(job, part) for job in self._jobs for part in PARTS}
        self._decisions: Counter[Task] = Counter()
        self._started_jobs: set[str] = set()
        # The agent that has the turn, or had it last.
        self._caller: _Agent | None = None
        self._system: System

    def before_call(self) -> None:
        """Counts an agent's call and lets the others go first. Other threads are ignored."""
        if not self._clock.governs_caller():
            return
        self._history.append(Called())
        self._sleep(CALL_TICKS)

    def run(self, system: System) -> Counts:
        """Returns once every task has a result and every live agent has finished."""
        self._system = system
        for job in self._jobs:
            system.add_job(job, "first plan")
            self._history.append(Planned(job, "first plan"))
        for part in PARTS:
            for kind in KINDS:
                start = self._random("start", part, kind.name).randrange(IDLE_TICKS)
                for copy in range(kind.copies):
                    agent = _Agent(part, kind, self._random("faults", part, kind.name, copy))
                    self._clock.spawn(start, partial(self._live, agent))
        try:
            while self._clock.advance():
                if self._clock.now > MOST_TICKS_PER_JOB * len(self._jobs):
                    raise TimeoutError(f"the fleet makes no progress, with {len(self._undone)} tasks undone")
            return judge(self._history, {job: system.summary(job) for job in self._jobs})
        finally:
            self._clock.close()

    def _random(self, *purpose: object) -> random.Random:
        """A separate stream for each purpose, so that one system's extra decision does not shift the other draws."""
        return random.Random(repr((self._seed, *purpose)))

    def _sleep(self, ticks: int) -> None:
        agent = self._caller
        self._clock.sleep(ticks)
        self._caller = agent

    def _live(self, agent: _Agent) -> None:
        self._caller = agent
        while any(task.part == agent.part for task in self._undone):
            self._system.work(agent.part, partial(self._think, agent))
            self._sleep(IDLE_TICKS)

    def _think(self, agent: _Agent, task: Task, plan: str, summary: str) -> tuple[str, str]:
        self._decisions[task] += 1
        decided = Decided(f"{task.job}.{task.part}.{self._decisions[task]}", task, plan)
        self._history.append(decided)
        agent.pending = None
        self._schedule_planner(task.job)
        ticks = agent.kind.slowness * self._random("think", decided.decision).randint(*THINK_TICKS)
        crashes = agent.faults.random() < agent.kind.crash_chance
        stalls = agent.faults.random() < agent.kind.stall_chance
        if crashes or stalls:
            self._clock.after(LEASE_TICKS, partial(self._system.end_lease, task))
        if crashes:
            self._clock.spawn(RESTART_TICKS, partial(self._live, agent))
            self._clock.halt()
        self._sleep(ticks + STALL_TICKS if stalls else ticks)
        agent.pending = decided
        return decided.decision, f"{summary} {decided.decision}"

    def _schedule_planner(self, job: str) -> None:
        if job in self._started_jobs:
            return
        self._started_jobs.add(job)
        chance = self._random("planner", job)
        if chance.random() < REPLAN_CHANCE:
            self._clock.after(chance.randrange(REPLAN_TICKS), partial(self._replan, job))

    def _replan(self, job: str) -> None:
        self._system.set_plan(job, "second plan")
        self._history.append(Planned(job, "second plan"))

    def _look_for_result(self) -> None:
        """Asks the store, not the agent, whether the last turn applied a decision."""
        agent = self._caller
        if agent and agent.pending and self._system.result(agent.pending.task) == agent.pending.decision:
            self._history.append(Applied(agent.pending.decision))
            self._undone.discard(agent.pending.task)
            agent.pending = None
