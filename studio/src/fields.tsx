import type { JSX } from "preact";
import { Badge, Empty, RecordLink, When } from "./parts";
import { Byline, Value, movedText, premiseText } from "./values";
import { recordHref } from "./route";
import type { Field, Row, Shown } from "./types";

const NEWEST_ENTRIES = 5;
/** For a STALE_PREMISE in which nothing moved. */
const REASONS = new Map([
  ["forgotten", "the gateway no longer had what its author had read"],
  ["unknown_handle", "its author had seen another history of the record"],
]);

function Entries({ field }: { field: Field }): JSX.Element {
  const entries = (field.entries ?? []).toReversed();
  const list = (items: typeof entries) => (
    <ol class="entries">
      {items.map((entry) => (
        <li key={entry.version}>
          <span class="version">#{entry.version}</span>
          <div>
            <Value of={entry} />
            <Byline of={entry} />
          </div>
        </li>
      ))}
    </ol>
  );
  return (
    <>
      {list(entries.slice(0, NEWEST_ENTRIES))}
      {entries.length > NEWEST_ENTRIES && (
        <details>
          <summary>
            {entries.length - NEWEST_ENTRIES} earlier entries
            {field.truncated && ", and more under Blame"}
          </summary>
          {list(entries.slice(NEWEST_ENTRIES))}
        </details>
      )}
    </>
  );
}

function Task({ field }: { field: Field }): JSX.Element {
  return (
    <>
      <div>
        <Badge text={field.state ?? ""} />{" "}
        {field.owner && (
          <>
            <bdi>{field.owner}</bdi>, claimed <When at={field.at} />{" "}
          </>
        )}
        <span class="faint">{Boolean(field.attempts) && `(attempt ${field.attempts})`}</span>
      </div>
      {field.missing && <div>Lacks {field.missing.join(", ")}</div>}
      {field.blocked_by?.map(({ record, state }) => (
        <div key={record}>
          Needs <RecordLink record={record} /> <Badge text={state ?? "hidden"} />
        </div>
      ))}
      {field.available_at && (
        <div>
          Delay ends <When at={field.available_at} />
        </div>
      )}
      {field.error && (
        <div class="cause">
          Last error: <Value of={{ value: field.error }} />
        </div>
      )}
      {field.outdated?.map(({ record = "" }, index) => (
        <div key={index} class="outdated">
          <Badge text="outdated" /> <RecordLink record={record} />, or work before it, has reopened
        </div>
      ))}
    </>
  );
}

function Content({ field }: { field: Field }): JSX.Element {
  if (field.mode === "task") return <Task field={field} />;
  if (field.version === 0) return <span class="faint">unwritten</span>;
  if (field.mode === "append") return <Entries field={field} />;
  return (
    <>
      {field.mode === "authority" && (
        <div>
          <Badge text={field.state ?? ""} /> for <bdi>{field.to}</bdi>
          {field.state === "granted" && (
            <>
              , expiry <When at={field.grant_expires_at} />
            </>
          )}
        </div>
      )}
      <Value of={field} />
      <Byline of={field} />
      {field.outdated?.map((moved, index) => (
        <div key={index} class="outdated">
          <Badge text="outdated" /> <bdi>{movedText(moved)}</bdi>
        </div>
      ))}
    </>
  );
}

export function Fields({ record }: { record: Shown }): JSX.Element {
  const fields = Object.entries(record.fields);
  if (!fields.length) return <Empty>You may read none of its fields.</Empty>;
  return (
    <dl class="fields">
      {fields.map(([name, field]) => (
        <div key={name} data-field={name}>
          <dt>
            <b>{name}</b>
            <div class="faint">
              {field.mode}
              {field.version > 0 && ` · v${field.version}`}
            </div>
            {field.version > 0 && (
              <div class="links">
                <a
                  href={recordHref("record", record.record, { tab: "blame", field: name })}
                  aria-label={`Blame of ${name}`}
                >
                  Blame
                </a>
                <a
                  href={recordHref("impact", record.record, { field: name, version: field.version })}
                  aria-label={`Impact of ${name}`}
                >
                  Impact
                </a>
              </div>
            )}
          </dt>
          <dd>
            <Content field={field} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Why a refused row was refused, beyond its code. */
export function causeOf(row: Row): string {
  if (row.moved?.length) return row.moved.map(movedText).join("; ");
  if (row.outcome === "STALE_PREMISE" && row.reason) return REASONS.get(row.reason) ?? row.reason;
  return row.outcome === "STALE" && row.expected_version !== undefined
    ? `expected v${row.expected_version}, found v${row.current_version}`
    : "";
}

export function RowFacts({ row }: { row: Row }): JSX.Element {
  return (
    <>
      <Byline of={row} />
      {row.based_on && (
        <div class="faint">
          Based on <bdi>{row.based_on.map(premiseText).join(", ")}</bdi>
        </div>
      )}
      {row.retry_at && (
        <div class="faint">
          Delay ends <When at={row.retry_at} />
        </div>
      )}
      {causeOf(row) && (
        <div class="cause">
          <bdi>{causeOf(row)}</bdi>
        </div>
      )}
    </>
  );
}
