"""The work that every system is given. A job has a plan, a summary, and one task for each part."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

PARTS = ("code", "test", "docs")
# Longer than any run, since the fleet's clock decides when a lease ends.
LEASE_SECONDS = 3600


class Task(NamedTuple):
    job: str
    part: str


# Takes the task, its job's plan and its job's summary. Returns the task's result and the summary to replace that one.
Think = Callable[[Task, str, str], tuple[str, str]]


class System(Protocol):
    """A store under test. Only `work` runs in an agent's thread."""

    def work(self, part: str, think: Think) -> None:
        """Does tasks of this part until none is on offer."""

    def add_job(self, job: str, plan: str) -> None:
        """Offers the job's tasks after those of earlier jobs. Its summary starts empty."""

    def set_plan(self, job: str, plan: str) -> None: ...

    def end_lease(self, task: Task) -> None:
        """Does what the store would do if the task's holder had stopped renewing."""

    def result(self, task: Task) -> str | None: ...

    def summary(self, job: str) -> str: ...
