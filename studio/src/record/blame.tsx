// One field's versions as diffs, and the writes that were refused over it.

import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { fieldPath, get } from "../gateway/api";
import { contestedField } from "../gateway/causes";
import { writeBefore } from "../gateway/life";
import { useLoad } from "../gateway/loading";
import type { Row, Rows, Shown } from "../gateway/types";
import { isWrite } from "../gateway/versions";
import { Diff } from "../ui/diff";
import { Await, Badge, Card, Empty, Tabs } from "../ui/parts";
import { type Route, recordHref, withQuery } from "../ui/route";
import { Value } from "../ui/values";
import { RowFacts } from "./row_facts";

const PAGE = 50;
/** Two values of fewer characters in all are compared at once. */
const SMALL_CHARACTERS = 500;

/** Comparing long values is slow, so it waits until they are about to come into view. */
function DiffWhenNear({ before, after }: { before: unknown; after: unknown }): JSX.Element {
  const [isDue, setDue] = useState(() => JSON.stringify([before, after]).length < SMALL_CHARACTERS);
  const place = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!place.current) return;
    const observer = new IntersectionObserver((seen) => seen.some((entry) => entry.isIntersecting) && setDue(true), {
      rootMargin: "200px",
    });
    observer.observe(place.current);
    return () => observer.disconnect();
  }, [isDue]);
  if (isDue) return <Diff before={before} after={after} />;
  return (
    <div class="uncompared faint" ref={place}>
      Comparing…
    </div>
  );
}

function Change({ row, before }: { row: Row; before?: Row }): JSX.Element | null {
  if (row.value === undefined && !row.redacted) return null;
  const isComparable = isWrite(row) && row.op === "put" && !row.redacted && before?.value !== undefined;
  return isComparable ? <DiffWhenNear before={before.value} after={row.value} /> : <Value of={row} />;
}

/** `before` is the field's last write before the row. */
function Entry({ row, field, before }: { row: Row; field: string; before?: Row }): JSX.Element {
  const { record, epoch, seq, version, outcome, op } = row;
  return (
    <li>
      <span class="version">
        {version ? (
          <a href={recordHref("impact", record, { epoch, field, version })} title="Impact">
            v{version}
          </a>
        ) : (
          <a href={recordHref("record", record, { epoch, seq })} title="Open in the timeline">
            #{seq}
          </a>
        )}
      </span>
      <div>
        {(outcome !== "APPLIED" || op !== "put") && (
          <div>
            {outcome !== "APPLIED" && <Badge text={outcome} />} {op} {row.field}
          </div>
        )}
        <Change row={row} before={before} />
        <RowFacts row={row} standing={contestedField(row) === field ? before : undefined} />
      </div>
    </li>
  );
}

/** A page, and the write that its oldest rows followed. */
async function loadPage({ record, epoch }: Shown, field: string, cursor?: string): Promise<Rows & { earlier?: Row }> {
  const path = `${fieldPath(record, field)}/blame`;
  const page = await get<Rows>(path, { epoch, limit: PAGE, cursor });
  const oldest = page.rows.at(-1);
  return { ...page, earlier: page.next && oldest ? await writeBefore(oldest, field) : undefined };
}

export function Blame({ record, query, pulse }: { record: Shown; pulse: number } & Pick<Route, "query">): JSX.Element {
  const { epoch } = record;
  const names = Object.keys(record.fields);
  const field = query.field ?? names.find((name) => record.fields[name]?.version) ?? names[0] ?? "";
  const loaded = useLoad(`${epoch} ${field} ${query.cursor}`, () => loadPage(record, field, query.cursor), pulse);
  const links = names.map((name) => ({
    text: name,
    to: withQuery({ epoch, field: name, cursor: null }),
    current: name === field,
  }));
  return (
    <Card title="Blame" aside={<Tabs label="Field" links={links} />}>
      <Await loaded={loaded}>
        {({ rows, next, earlier }) => (
          <>
            {!rows.length && (
              <Empty>
                {next || query.cursor ? "None of these rows concerns this field." : "Nobody has written this field."}
              </Empty>
            )}
            <ol class="entries blame">
              {rows.map((row) => (
                <Entry
                  key={row.seq}
                  row={row}
                  field={field}
                  before={rows.find((other) => other.seq < row.seq && isWrite(other)) ?? earlier}
                />
              ))}
            </ol>
            {(next || query.cursor) && (
              <footer class="links">
                {next && <a href={withQuery({ epoch, field, cursor: next })}>Older rows</a>}
                {query.cursor && <a href={withQuery({ cursor: null })}>Newest rows</a>}
              </footer>
            )}
          </>
        )}
      </Await>
    </Card>
  );
}
