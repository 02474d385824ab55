import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Refusal, classOf, get, getIfShown, isRefusal, pathOf } from "./api";
import { Blame } from "./blame";
import { Fields } from "./fields";
import { useFeed, useLoad } from "./loading";
import { Await, Badge, Card, Empty, Failure, Heading, Notice, Tabs } from "./parts";
import { Byline, Value } from "./values";
import { type Route, href, recordHref, withQuery } from "./route";
import { Timeline } from "./timeline";
import type { Row, Rows, Shown, View } from "./types";
import { inOrder, isWrite } from "./versions";

const TIMELINE_ROWS = 60;
/** Verifying reads every row, so a longer chain waits to be asked. */
const ROWS_VERIFIED_UNASKED = 2000;

function Chain({ record, rows }: { record: string; rows: number }): JSX.Element {
  const [asked, setAsked] = useState(0);
  const unasked = rows <= ROWS_VERIFIED_UNASKED;
  const { data, error } = useLoad(
    `${record} ${asked}`,
    async () => (unasked || asked ? get<{ rows: number }>(`/v1/records/${pathOf(record)}/verify`) : null),
    unasked ? rows : 0,
  );
  if (isRefusal(error, 403))
    return (
      <span title={error.message}>
        <Badge text="Verifying needs read on every field" />
      </span>
    );
  if (error)
    return error instanceof Refusal && error.code === "CHAIN_BROKEN" ? (
      <span role="alert">
        <Failure error={error} />
      </span>
    ) : (
      <Badge text="Chain not verified" tone="warn" />
    );
  if (data)
    return (
      <Badge text={`✓ Chain verifies: ${data.rows.toLocaleString()} ${data.rows === 1 ? "row" : "rows"}`} tone="good" />
    );
  return data === null ? (
    <button onClick={() => setAsked(asked + 1)}>Verify {rows.toLocaleString()} rows</button>
  ) : (
    <Badge text="Verifying…" />
  );
}

/** The slider stops at the versions that `rows` made, at the chosen one and at the newest. */
function Versions({ record, rows, at }: { record: Shown; rows: Row[]; at?: string }): JSX.Element {
  const newest = record.record_version;
  const [dragged, setDragged] = useState<number | null>(null);
  const past = useLoad(`${record.record} ${at}`, async () =>
    at ? get<Shown>(`/v1/records/${pathOf(record.record)}`, { at }) : null,
  );
  const chosen = Number(at) || newest;
  const made = rows.filter(isWrite).map((row) => row.record_version);
  const stops = inOrder([...made.filter((version) => version < newest), chosen, newest]);
  const stopOf = (input: HTMLInputElement) => stops[input.valueAsNumber] ?? newest;
  const shown = dragged ?? chosen;
  const text = `version ${shown}${shown === newest ? " (now)" : ""}`;
  const choose = (version: number) => {
    location.replace(withQuery({ at: version === newest ? null : version }));
    setTimeout(() => setDragged(null));
  };
  const slider = (
    <label class="row faint">
      {text}
      <input
        type="range"
        aria-label="Record version"
        aria-valuetext={text}
        max={stops.length - 1}
        value={stops.indexOf(shown)}
        onInput={(event) => setDragged(stopOf(event.currentTarget))}
        onChange={(event) => choose(stopOf(event.currentTarget))}
      />
    </label>
  );
  return (
    <Card title="Fields" aside={slider}>
      {at && (
        <Notice tone="info">
          This is the record as it stood at version {at}. <a href={withQuery({ at: null })}>Back to now</a>
        </Notice>
      )}
      {at ? <Await loaded={past}>{(then) => then && <Fields record={then} />}</Await> : <Fields record={record} />}
    </Card>
  );
}

function Checkpoints({ rows }: { rows: Row[] }): JSX.Element {
  return (
    <Card title="Checkpoints">
      {!rows.length && <Empty>There is no checkpoint that you may read.</Empty>}
      <dl class="fields">
        {rows.map((row) => (
          <div key={row.seq}>
            <dt>
              <b>{row.role}</b>
              <div class="faint">
                had read to{" "}
                {row.record_version ? (
                  <a href={recordHref("record", row.record, { at: row.record_version })}>
                    version {row.record_version}
                  </a>
                ) : (
                  "before the first write"
                )}
              </div>
            </dt>
            <dd>
              <Value of={row} />
              <Byline of={row} />
            </dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}

function History({ page, query }: { page: Rows } & Pick<Route, "query">): JSX.Element {
  const paging = (
    <span class="links">
      {page.next && <a href={withQuery({ cursor: page.next, seq: null })}>Older</a>}
      {query.cursor && <a href={withQuery({ cursor: null, seq: null })}>Newest</a>}
    </span>
  );
  return (
    <Card title="Timeline" aside={paging}>
      {page.rows.length ? (
        <Timeline rows={page.rows.toReversed()} selected={page.rows.find((row) => String(row.seq) === query.seq)} />
      ) : (
        <Empty>There are no rows here that you may read.</Empty>
      )}
    </Card>
  );
}

export function RecordScreen({ record, query }: { record: string } & Pick<Route, "query">): JSX.Element {
  const className = classOf(record);
  const live = useFeed(className, { id: record.slice(className.length + 1) });
  const tab = query.tab ?? "overview";
  const cursor = tab === "overview" ? query.cursor : undefined;
  const loaded = useLoad(
    `${record} ${cursor}`,
    async () => {
      const history = `/v1/records/${pathOf(record)}/history`;
      const [page, head, view] = await Promise.all([
        get<Rows>(history, { limit: TIMELINE_ROWS, cursor }),
        cursor ? get<Rows>(history, { limit: 1 }) : null,
        getIfShown<View>(`/v1/views/${pathOf(record)}`, { include: "checkpoints" }),
      ]);
      return { page, view, length: (head ?? page).rows[0]?.seq ?? 0 };
    },
    live.pulse,
  );
  const links = ["Overview", "Blame", "Checkpoints"].map((text) => ({
    text,
    to: recordHref("record", record, { tab: text === "Overview" ? null : text.toLowerCase() }),
    current: text.toLowerCase() === tab,
  }));
  return (
    <>
      <Heading title={record} above={<a href={href(["fleet", className])}>← {className}</a>} live={live}>
        {loaded.data && <Chain record={record} rows={loaded.data.length} />}
      </Heading>
      <Tabs label="Record" links={[...links, { text: "Review", to: recordHref("review", record), current: false }]} />
      <Await loaded={loaded}>
        {({ page, view }) =>
          tab === "blame" && view ? (
            <Blame record={view.record} query={query} pulse={live.pulse} />
          ) : tab === "checkpoints" ? (
            <Checkpoints rows={view?.checkpoints ?? []} />
          ) : (
            <>
              <History page={page} query={query} />
              {view ? (
                <Versions record={view.record} rows={page.rows} at={query.at} />
              ) : (
                <Empty>No write has created this record; it has only refusals or requests.</Empty>
              )}
            </>
          )
        }
      </Await>
    </>
  );
}
