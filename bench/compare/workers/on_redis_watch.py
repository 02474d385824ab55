"""Redis with a lock on each task, and WATCH on the lock and on all that a decision reads."""

from contextlib import suppress
from typing import cast
from uuid import uuid4

from redis import Redis, WatchError

from ..work import LEASE_SECONDS, Task, Think


def work(redis: Redis, part: str, think: Think) -> None:
    while job := _first_unlocked(redis, part):
        token = uuid4().hex
        if redis.set(f"lock:{job}:{part}", token, nx=True, ex=LEASE_SECONDS):
            _settle(redis, job, part, token, think)


def _settle(redis: Redis, job: str, part: str, token: str, think: Think) -> None:
    keys = f"lock:{job}:{part}", f"result:{job}:{part}", f"plan:{job}", f"summary:{job}"
    while True:
        with redis.pipeline() as pipe, suppress(WatchError):
            pipe.watch(*keys)  # type: ignore[no-untyped-call]
            holder, done, plan, summary = cast(list[str], pipe.mget(keys))
            if holder != token:
                return
            pipe.multi()
            if not done:
                result, summary = think(Task(job, part), plan, summary)
                pipe.mset({f"result:{job}:{part}": result, f"summary:{job}": summary})
                pipe.zrem(f"open:{part}", job)
            pipe.delete(f"lock:{job}:{part}")
            pipe.execute()
            return


def _first_unlocked(redis: Redis, part: str) -> str | None:
    jobs = cast(list[str], redis.zrange(f"open:{part}", 0, -1))
    locks = cast(list[str | None], redis.mget([f"lock:{job}:{part}" for job in jobs])) if jobs else []
    return next((job for job, lock in zip(jobs, locks, strict=True) if not lock), None)
