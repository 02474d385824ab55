"""Turns what an agent read through a client into premises, and checks premises by reading again."""

from collections import defaultdict
from contextlib import suppress
from functools import cache

from ._client import Client
from ._errors import Json, NotFound
from ._outline import Outline
from ._read_log import ReadLog, Seen
from ._session import given


def premises_of(log: ReadLog, client: Client) -> list[Json]:
    """Each names its record. Those from listings come last, and fields marked `infer: false` are left out."""
    outlines: dict[str, Outline] = {}

    def outline_of(record: str) -> Outline:
        cls = record.partition("/")[0]
        return outlines.setdefault(cls, Outline(client, cls))

    # NotFound below means that there is no such class, and so nothing to rest on.
    shown = dict(log.seen)
    readable = cache(Outline.unwritten_fields)
    for record in sorted(log.missing):
        with suppress(NotFound):
            for name in readable(outline_of(record)):
                shown.setdefault((record, name), Seen(0))
    premises = []
    for (record, name), seen in sorted(shown.items(), key=lambda item: item[1].listed):
        with suppress(NotFound):
            field = outline_of(record).field(name)
            if field.get("infer", True):
                known = log.after_own_writes(record, name, seen, appends=field.get("mode") == "append")
                epoch = known.epoch if known.version else None
                premises.append(given(record=record, field=name, version=known.version, epoch=epoch))
    return premises


def first_moved(premises: list[Json], client: Client) -> Json | None:
    """Reads each record that the premises name, and gives the first premise that no longer holds."""
    by_record: defaultdict[str, list[Json]] = defaultdict(list)
    for premise in premises:
        by_record[premise["record"]].append(premise)
    for record, own in by_record.items():
        try:
            latest = client.get_record(record, fields=[premise["field"] for premise in own])
        except NotFound:
            latest = {"epoch": None, "fields": {}}
        for premise in own:
            version = latest["fields"].get(premise["field"], {"version": 0})["version"]
            if version != premise["version"] or premise.get("epoch") not in (None, latest["epoch"]):
                return premise
    return None
