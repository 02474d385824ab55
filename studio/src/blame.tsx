import type { JSX } from "preact";
import { get, pathOf } from "./api";
import { RowFacts } from "./row_facts";
import { useLoad } from "./loading";
import { Await, Badge, Card, Empty, Tabs } from "./parts";
import { Diff, Value } from "./values";
import { type Route, recordHref, withQuery } from "./route";
import type { Row, Rows, Shown } from "./types";
import { isWrite } from "./versions";

const PAGE = 50;

function Change({ row, older }: { row: Row; older: Row[] }): JSX.Element | null {
  if (row.value === undefined && !row.redacted) return null;
  const before =
    row.outcome === "APPLIED" && row.op === "put" && older.find((other) => other.field === row.field && isWrite(other));
  return before && before.value !== undefined && !row.redacted ? (
    <Diff before={before.value} after={row.value} />
  ) : (
    <Value of={row} />
  );
}

export function Blame({ record, query, pulse }: { record: Shown; pulse: number } & Pick<Route, "query">): JSX.Element {
  const names = Object.keys(record.fields);
  const field = query.field ?? names[0] ?? "";
  const loaded = useLoad(
    `${field} ${query.cursor}`,
    () =>
      get<Rows>(`/v1/records/${pathOf(record.record)}/fields/${encodeURIComponent(field)}/blame`, {
        limit: PAGE,
        cursor: query.cursor,
      }),
    pulse,
  );
  const links = names.map((name) => ({
    text: name,
    to: withQuery({ field: name, cursor: null }),
    current: name === field,
  }));
  return (
    <Card title="Blame" aside={<Tabs label="Field" links={links} />}>
      <Await loaded={loaded}>
        {({ rows, next }) => (
          <>
            {!rows.length && (
              <Empty>
                {next ? "Nothing among the newest rows concerns this field." : "Nobody has written this field."}
              </Empty>
            )}
            <ol class="entries blame">
              {rows.map((row, index) => (
                <li key={row.seq}>
                  <span class="version">
                    {row.version ? (
                      <a href={recordHref("impact", row.record, { field, version: row.version })} title="Impact">
                        v{row.version}
                      </a>
                    ) : (
                      "–"
                    )}
                  </span>
                  <div>
                    {(row.outcome !== "APPLIED" || row.op !== "put") && (
                      <div>
                        {row.outcome !== "APPLIED" && <Badge text={row.outcome} />} {row.op} {row.field}
                      </div>
                    )}
                    <Change row={row} older={rows.slice(index + 1)} />
                    <RowFacts row={row} />
                  </div>
                </li>
              ))}
            </ol>
            {next && (
              <footer>
                <a href={withQuery({ cursor: next })}>Older rows</a>
              </footer>
            )}
          </>
        )}
      </Await>
    </Card>
  );
}
