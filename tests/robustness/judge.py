"""Runs every check on a history."""

from .coverage import check_coverage
from .feeds import check_feeds
from .history import History, Violation
from .invariants import check_authority, check_chains, check_fences, check_service
from .linearizability import check_linearizability
from .order import check_order
from .steps import find_steps
from .tree import check_tree


def judge(history: History) -> list[Violation]:
    steps, unaccounted = find_steps(history)
    return [
        *check_service(history),
        *check_chains(history),
        *unaccounted,
        *check_fences(history),
        *check_authority(history),
        *check_order(history.chains),
        *check_linearizability(steps, history.reads),
        *check_feeds(history),
        *check_tree(history),
        *check_coverage(history),
    ]
