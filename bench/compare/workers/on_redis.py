"""Redis with redis-py's lock on each task, and MULTI around the writes."""

from contextlib import suppress
from typing import cast

from redis import Redis
from redis.exceptions import LockNotOwnedError

from ..work import LEASE_SECONDS, Task, Think


def work(redis: Redis, part: str, think: Think) -> None:
    while job := _first_unlocked(redis, part):
        lock = redis.lock(f"lock:{job}:{part}", timeout=LEASE_SECONDS)
        if not lock.acquire(blocking=False):
            continue
        keys = f"result:{job}:{part}", f"plan:{job}", f"summary:{job}"
        done, plan, summary = cast(list[str], redis.mget(keys))
        if not done:
            result, summary = think(Task(job, part), plan, summary)
            writes = redis.pipeline()
            writes.mset({f"result:{job}:{part}": result, f"summary:{job}": summary})
            writes.zrem(f"open:{part}", job)
            writes.execute()
        with suppress(LockNotOwnedError):
            lock.release()


def _first_unlocked(redis: Redis, part: str) -> str | None:
    jobs = cast(list[str], redis.zrange(f"open:{part}", 0, -1))
    locks = cast(list[str | None], redis.mget([f"lock:{job}:{part}" for job in jobs])) if jobs else []
    return next((job for job, lock in zip(jobs, locks, strict=True) if not lock), None)
