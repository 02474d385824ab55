// A request: what it asked for, how it was answered, and what it rests on.

import type { JSX } from "preact";
import type { Citation, Row, Source } from "../gateway/types";
import { Badge, Card, Empty, RecordLink } from "../ui/parts";
import { Byline, Value, ValueSince } from "../ui/values";
import type { Ground } from "./grounds";
import type { Asked } from "./snapshot";

export const UNSEEN: Partial<Record<Source["state"], string>> = {
  missing: "The record has expired or been deleted.",
  hidden: "You may not read it.",
};

export function Asking({ request }: { request: Row }): JSX.Element {
  return (
    <section class="review-part" aria-label="Asked for">
      <h3>Asked for</h3>
      <Value of={request} />
      <Byline of={request} />
    </section>
  );
}

export function Answer({ asked: { request, answer, state } }: { asked: Asked }): JSX.Element | null {
  if (!answer) return null;
  const title = state === "declined" ? "Declined" : answer.op === "grant" ? "Granted" : "Accepted";
  const areShown = request.value !== undefined && answer.value !== undefined;
  return (
    <section class="review-part" aria-label={title}>
      <h3>
        {title}{" "}
        {areShown && JSON.stringify(request.value) !== JSON.stringify(answer.value) && (
          <Badge text="not the value asked for" tone="warn" />
        )}
      </h3>
      {state === "accepted" &&
        (answer.value !== undefined || answer.redacted ? (
          <Value of={answer} />
        ) : (
          <span class="faint">You may not read what was written.</span>
        ))}
      {answer.to && (
        <div>
          for <bdi>{answer.to}</bdi>
        </div>
      )}
      <Byline of={answer} />
    </section>
  );
}

function GroundValue({ ground: { kind, state, version, then, now } }: { ground: Ground }): JSX.Element | null {
  if (UNSEEN[state]) return <span class="faint">{UNSEEN[state]}</span>;
  if (kind === "basis") return state === "stale" ? <span class="faint">The record has changed since.</span> : null;
  if (state === "current") {
    const written = then ?? now;
    if (version === 0) return <span class="faint">unwritten</span>;
    return written?.value !== undefined || written?.redacted ? <Value of={written} /> : null;
  }
  if (!now) return <span class="faint">A later checkpoint has replaced it.</span>;
  return (
    <>
      <div class="faint">It is now at v{now.version}.</div>
      <ValueSince before={then} after={now} />
      {now.author && <Byline of={now} />}
    </>
  );
}

export function Elsewhere({ citations }: { citations: Citation[] }): JSX.Element | null {
  if (!citations.length) return null;
  return (
    <Empty>
      Not checked, being in other stores:{" "}
      <bdi>{citations.map(({ store, record }) => `${store}:${record}`).join(", ")}</bdi>
    </Empty>
  );
}

export function Grounds({ request, grounds }: { request: Row; grounds: Ground[] }): JSX.Element | null {
  const elsewhere = request.cites?.filter(({ store }) => store) ?? [];
  if (!grounds.length && !elsewhere.length) return null;
  return (
    <Card title="What the request rests on">
      <ul class="grounds">
        {grounds.map((ground, index) => {
          const { kind, record, epoch, field, version, state, then } = ground;
          const row = then ? { seq: then.seq } : version ? { field, version } : {};
          return (
            <li key={index} class={state}>
              <div class="row">
                <span>
                  {epoch && state !== "hidden" ? (
                    <RecordLink record={record} epoch={epoch} query={row} />
                  ) : (
                    <bdi>{record}</bdi>
                  )}{" "}
                  {field && <b>{version === undefined ? field : `${field}@${version}`}</b>}{" "}
                  <span class="faint">{kind}</span>
                </span>
                <Badge text={state} />
              </div>
              <GroundValue ground={ground} />
            </li>
          );
        })}
      </ul>
      <Elsewhere citations={elsewhere} />
    </Card>
  );
}
