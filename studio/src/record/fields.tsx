// A record's fields, as they stand or stood.

import type { ComponentChildren, JSX } from "preact";
import { movedText } from "../gateway/causes";
import { useTicks } from "../gateway/loading";
import type { Field, Shown } from "../gateway/types";
import { Badge, Empty, RecordLink, When } from "../ui/parts";
import { recordHref } from "../ui/route";
import { Byline, Value } from "../ui/values";

export { causeOf } from "../gateway/causes";

const NEWEST_ENTRIES = 5;
/** The states of a task that nothing else on the page explains. */
const TASK_STATES = new Map([
  ["parked", "It has used up its attempts, so it is off the queue until someone retries it or claims it by name."],
  ["cancelled", "Nobody can claim it until someone retries it."],
  ["lapsed", "Its holder's lease has run out, so another agent may take it over."],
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
  const meaning = TASK_STATES.get(field.state ?? "");
  return (
    <>
      <div>
        <Badge text={field.state ?? ""} />{" "}
        {field.owner && (
          <>
            <bdi>{field.owner}</bdi>
            {field.instance && <bdi class="faint"> ({field.instance})</bdi>}, claimed <When at={field.at} />{" "}
          </>
        )}
        <span class="faint">{Boolean(field.attempts) && `(attempt ${field.attempts})`}</span>
      </div>
      {meaning && <div class="faint">{meaning}</div>}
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

/** No row marks a grant's expiry, so its state stays `granted`. */
function Grant({ field, moment }: { field: Field; moment?: number }): JSX.Element {
  useTicks(1000);
  const isOpen = field.state === "granted";
  const isExpired = isOpen && Date.parse(field.grant_expires_at ?? "") <= (moment ?? Date.now());
  return (
    <div>
      <Badge text={isExpired ? "expired" : (field.state ?? "")} /> for <bdi>{field.to}</bdi>
      {isOpen && (
        <>
          , {isExpired ? "ran out unspent" : "expiry"} <When at={field.grant_expires_at} />
        </>
      )}
    </div>
  );
}

function Content({ field, moment }: { field: Field; moment?: number }): JSX.Element {
  if (field.mode === "task") return <Task field={field} />;
  if (field.version === 0) return <span class="faint">unwritten</span>;
  if (field.mode === "append") return <Entries field={field} />;
  return (
    <>
      {field.mode === "authority" && <Grant field={field} moment={moment} />}
      {field.state !== "revoked" && <Value of={field} />}
      <Byline of={field} />
      {field.outdated?.map((moved, index) => (
        <div key={index} class="outdated">
          <Badge text="outdated" /> <bdi>{movedText(moved)}</bdi>
        </div>
      ))}
    </>
  );
}

function lastWritten(record: Shown): number {
  const writes = Object.values(record.fields).flatMap((field) => [field, ...(field.entries ?? [])]);
  return Math.max(...writes.map(({ at }) => Date.parse(at ?? record.created_at)));
}

/** `isPast` says that `record` is an earlier version. `actions` gives what goes under a field. */
export function Fields({
  record,
  isPast,
  actions,
}: {
  record: Shown;
  isPast?: boolean;
  actions?: (name: string, field: Field) => ComponentChildren;
}): JSX.Element {
  const { epoch } = record;
  const moment = isPast ? lastWritten(record) : undefined;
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
                  href={recordHref("record", record.record, { epoch, tab: "blame", field: name })}
                  aria-label={`Blame of ${name}`}
                >
                  Blame
                </a>
                <a
                  href={recordHref("impact", record.record, { epoch, field: name, version: field.version })}
                  aria-label={`Impact of ${name}`}
                >
                  Impact
                </a>
              </div>
            )}
          </dt>
          <dd>
            <Content field={field} moment={moment} />
            {actions?.(name, field)}
          </dd>
        </div>
      ))}
    </dl>
  );
}
