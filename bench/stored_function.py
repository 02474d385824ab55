"""What one would write by hand in PostgreSQL: a function that checks the premise, writes, and adds an audit row."""

import re
import secrets
from pathlib import Path

from figures import Figures, percentiles
from postgres_server import running_postgres

SCHEMA = """
CREATE TABLE fields (
  record int, field text, version bigint NOT NULL, value text, PRIMARY KEY (record, field)) WITH (fillfactor = 60);
CREATE TABLE audit (
  record int, field text, version bigint, author text, at timestamptz, value text,
  PRIMARY KEY (record, field, version));
CREATE FUNCTION guarded_write(id int, plan_version bigint, new_value text) RETURNS bigint AS $$
DECLARE
  written bigint;
BEGIN
  PERFORM FROM fields WHERE record = id AND field = 'plan' AND version = plan_version FOR SHARE;
  IF NOT FOUND THEN RAISE 'stale premise'; END IF;
  UPDATE fields SET version = version + 1, value = new_value WHERE record = id AND field = 'result'
    RETURNING version INTO STRICT written;
  INSERT INTO audit VALUES (id, 'result', written, current_user, clock_timestamp(), new_value);
  RETURN written;
END $$ LANGUAGE plpgsql;
INSERT INTO fields SELECT record, field, 1, '' FROM generate_series(1, {records}) AS record,
  unnest(ARRAY['plan', 'result']) AS field;
ANALYZE fields;
"""

SCRIPT = """\\set id random(1, {records})
SELECT guarded_write(:id, 1, '{value}');
"""


def measure(scratch: Path, records: int, clients: int, seconds: int) -> Figures:
    """pgbench's rate and latencies. A refused write would end it with an error."""
    with running_postgres(scratch) as server:
        server.sql(SCHEMA.format(records=records))
        script = server.folder / "write.sql"
        script.write_text(SCRIPT.format(records=records, value=secrets.token_urlsafe(192)))
        options = ["--no-vacuum", "--protocol=prepared", f"--client={clients}", f"--time={seconds}", f"--file={script}"]
        report = server.run("pgbench", *options, "--log", "--sampling-rate=0.1", server.url())
        lines = next(server.folder.glob("pgbench_log.*")).read_text().splitlines()
    milliseconds = [int(line.split()[2]) / 1000 for line in lines]
    return {"rate": float(re.findall(r"tps = ([\d.]+)", report)[0]), **percentiles(milliseconds)}
