"""Reads the digests of a store's rows in the order of its log, from its tables and not through kslate."""

import sqlite3
from contextlib import closing
from pathlib import Path

from postgres_server import Postgres

# An entry of the feed lists the rows of one batch, and has the position of the last of them.
POSTGRES_QUERY = """
SELECT digest FROM kslate.feed
  CROSS JOIN unnest(records, epochs, seqs) WITH ORDINALITY AS item (record, epoch, seq, place)
  JOIN kslate.rows ON (rows.record, rows.epoch, rows.seq) = (item.record COLLATE "C", item.epoch COLLATE "C", item.seq)
WHERE last_position IS NOT NULL ORDER BY last_position, place
"""


def postgres_log(server: Postgres) -> list[str]:
    return server.sql(POSTGRES_QUERY).split()


def embedded_log(store: Path) -> list[str]:
    """No gateway may be running on the store."""
    with closing(sqlite3.connect(f"{(store / 'kslate.db').resolve().as_uri()}?mode=ro", uri=True)) as database:
        # A packed digest is a mark, a length and the hash's bytes.
        digests = database.execute("SELECT digest FROM rows ORDER BY position")
        return [f"sha256:{digest[2:].hex()}" for (digest,) in digests]
