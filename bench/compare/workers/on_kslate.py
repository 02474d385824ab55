"""kslate through `run`, with its default limits. The class is in policy.yaml."""

from kslate import Client, Put, Record, run

from ..work import Task, Think


def work(client: Client, part: str, think: Think) -> None:
    class Agent:
        def decide(self, record: Record) -> list[Put]:
            result, summary = think(Task(record.id, part), record["plan"].value, record["summary"].value)
            return [Put(f"{part}_result", result), Put("summary", summary)]

    run(Agent(), client, cls="jobs", claim_field=part, until_idle=True)
