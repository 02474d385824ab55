// A record's fields, as they stand or stood.

import type { ComponentChildren, JSX } from "preact";
import { movedText } from "../gateway/causes";
import { useTicks } from "../gateway/loading";
import { stateOf } from "../gateway/states";
import type { Field, Shown } from "../gateway/types";
import { TaskFacts } from "../tasks/facts";
import { Badge, Empty, When } from "../ui/parts";
import { recordHref } from "../ui/route";
import { Byline, Value } from "../ui/values";

const NEWEST_ENTRIES = 5;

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

function Task({ field, record }: { field: Field; record: string }): JSX.Element {
  return (
    <>
      <Badge text={stateOf(field)} /> {field.outdated && <Badge text="outdated" />}
      <TaskFacts task={field} of={record} whole />
    </>
  );
}

function Grant({ field, moment }: { field: Field; moment?: number }): JSX.Element {
  useTicks(1000);
  const isOpen = field.state === "granted";
  const state = stateOf(field, moment);
  return (
    <div>
      <Badge text={state} /> for <bdi>{field.to}</bdi>
      {isOpen && (
        <>
          , {state === "expired" ? "ran out unspent" : "expiry"} <When at={field.grant_expires_at} />
        </>
      )}
    </div>
  );
}

function Content({ field, moment }: { field: Field; moment?: number }): JSX.Element {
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
            {field.mode === "task" ? (
              <Task field={field} record={record.record} />
            ) : (
              <Content field={field} moment={moment} />
            )}
            {actions?.(name, field)}
          </dd>
        </div>
      ))}
    </dl>
  );
}
