"""Makes one answer of all the pages of a count, a class's contention, an author's impact or a revert plan."""

from collections import Counter
from collections.abc import AsyncIterable

from ._errors import Json


async def counts(pages: AsyncIterable[Json]) -> Json:
    total = 0
    states: dict[str, Counter[str]] = {}
    async for page in pages:
        total += page["total"]
        for field, counted in page["states"].items():
            states.setdefault(field, Counter()).update(counted)
    return {"total": total, "states": {field: dict(counted) for field, counted in states.items()}}


async def contention(pages: AsyncIterable[Json]) -> Json:
    refusals = collisions = 0
    clashes: dict[tuple[object, ...], Json] = {}
    async for page in pages:
        refusals += page["refusals"]
        collisions += page["collisions"]
        for clash in page["clashes"]:
            key = tuple(clash.get(name) for name in ("winner", "loser", "field_class", "field", "outcome"))
            # Pages come newest first, so the first to have a clash names its latest refusal.
            clashes.setdefault(key, clash | {"count": 0})["count"] += clash["count"]
    ranked = sorted(clashes.values(), key=lambda clash: -clash["count"])
    return {"refusals": refusals, "collisions": collisions, "clashes": ranked}


async def impact(pages: AsyncIterable[Json]) -> Json:
    whole: Json = {"writes": [], "hidden": 0, "hidden_classes": 0, "truncated": False}
    async for page in pages:
        # A parent is an index into its own page.
        start = len(whole["writes"])
        whole["writes"] += [
            link | {"parent": start + link["parent"]} if "parent" in link else link for link in page["writes"]
        ]
        whole["hidden"] += page["hidden"]
        whole["hidden_classes"] = page["hidden_classes"]
        whole["truncated"] |= page.get("truncated", False)
    return whole


async def plan(pages: AsyncIterable[Json]) -> Json:
    whole: Json = {"steps": [], "hidden_classes": 0}
    async for page in pages:
        whole["steps"] += page["steps"]
        whole["hidden_classes"] = page["hidden_classes"]
    return whole
