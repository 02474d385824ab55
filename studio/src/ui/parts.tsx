// The pieces that every screen is made of.

import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { type Query, Refusal, Unreachable, idOf } from "../gateway/api";
import { useTrouble } from "../gateway/health";
import { type Live, type Loaded, useTicks } from "../gateway/loading";
import { recordHref } from "./route";
import { shortName, span } from "./text";

export type Tone = "good" | "bad" | "warn" | "info" | "plain";

const STATES: Record<Exclude<Tone, "plain">, string[]> = {
  good: [
    ...["APPLIED", "current", "done", "accepted", "approved", "active"],
    ...["ready", "permitted", "merged", "closed", "passed", "succeeded"],
  ],
  info: ["held", "granted", "open", "running", "checking", "merging"],
  warn: [
    ...["lapsed", "blocked", "delayed", "incomplete", "stale", "outdated", "expired", "redacted"],
    ...["unapproved", "unpushed", "empty", "conflict", "unfinished"],
  ],
  bad: [
    ...["parked", "cancelled", "missing", "declined", "revoked", "stopped"],
    ...["failed", "died", "unreachable", "check failed", "dropped"],
  ],
};
const TONES = new Map(Object.entries(STATES).flatMap(([tone, states]) => states.map((state) => [state, tone])));

/** Without `tone`, a state has its usual one, and an error code is bad. */
export function Badge({ text, tone }: { text: string; tone?: Tone }): JSX.Element {
  const known = TONES.get(text) ?? (/^[A-Z_]+$/.test(text) ? "bad" : "plain");
  return <span class={`badge ${tone ?? known}`}>{text}</span>;
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

export function Failure({ error }: { error: Error }): JSX.Element {
  return (
    <>
      {error instanceof Refusal && <Badge text={error.code} />} <bdi>{error.message}</bdi>
    </>
  );
}

/**
 * Shows the data, or else that it is loading, has failed or cannot be reached. `quiet` shows no failure beside data, for
 * a page that reports it elsewhere.
 */
export function Await<T>({
  loaded,
  quiet,
  children,
}: {
  loaded: Loaded<T>;
  quiet?: boolean;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  const { data, reload } = loaded;
  const error = quiet && data !== undefined ? undefined : loaded.error;
  return (
    <>
      {error instanceof Unreachable ? (
        <Notice tone="warn">
          <b>Disconnected.</b> {error.message} {data !== undefined && "What you see may be out of date. "}Trying again…
        </Notice>
      ) : (
        error && (
          <Notice tone="bad">
            <Failure error={error} /> <button onClick={reload}>Try again</button>
          </Notice>
        )
      )}
      {data !== undefined
        ? children(data)
        : !error && (
            <p class="loading" role="status">
              Loading…
            </p>
          )}
    </>
  );
}

/** "Live" only while the feed is open, the gateway answers, and everything on the page has loaded. */
export function Liveness({ live }: { live: Omit<Live, "pulse"> }): JSX.Element {
  const trouble = useTrouble();
  if (live.error instanceof Refusal)
    return (
      <span title={live.error.message}>
        <Badge text={`Not live: feed refused, ${live.error.code}`} tone="warn" />
      </span>
    );
  if (live.error || trouble === "silent") return <Badge text="Disconnected" tone="warn" />;
  if (trouble)
    return <Badge text={`Not live: ${trouble === "limited" ? "rate limit" : "a load failed"}`} tone="warn" />;
  return live.connected ? <Badge text="● Live" tone="good" /> : <Badge text="Connecting…" />;
}

export function Heading({
  title,
  above,
  live,
  children,
}: {
  title: string;
  above?: ComponentChildren;
  live?: Live;
  children?: ComponentChildren;
}): JSX.Element {
  useEffect(() => {
    document.title = `${title} · kslate Studio`;
  }, [title]);
  return (
    <header class="heading">
      <div>
        {above && <div class="faint">{above}</div>}
        <h1>
          <bdi>{title}</bdi>
        </h1>
      </div>
      <div class="row">
        {children}
        {live && (
          <span role="status">
            <Liveness live={live} />
          </span>
        )}
      </div>
    </header>
  );
}

export function Card({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>
          <bdi>{title}</bdi>
        </h2>
        <div class="row">{aside}</div>
      </header>
      {children}
    </section>
  );
}

/** On a phone, each row of a `stacked` table wraps, and a cell shows its `data-label` in place of a column's name. */
export function Table({
  columns,
  stacked,
  children,
}: {
  columns: string[];
  stacked?: boolean;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class={stacked ? "scroll stacked" : "scroll"}>
      <table>
        <thead>
          <tr>
            {columns.map((name, index) => (
              <th key={index} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** Links, of which one is the current view. */
export function Tabs({
  label,
  links,
}: {
  label: string;
  links: { text: string; to: string; current: boolean }[];
}): JSX.Element {
  return (
    <nav class="tabs" aria-label={label}>
      {links.map(({ text, to, current }) => (
        <a key={text} href={to} aria-current={current ? "page" : undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}

/** An identity in short. Its title has it whole. */
export function Name({ identity }: { identity: string }): JSX.Element {
  return <bdi title={identity}>{shortName(identity)}</bdi>;
}

export function RecordLink({
  record,
  epoch,
  query,
  short,
}: {
  record: string;
  epoch?: string;
  query?: Query;
  short?: boolean;
}): JSX.Element {
  return (
    <a href={recordHref("record", record, { epoch, ...query })}>
      <bdi>{short ? idOf(record) : record}</bdi>
    </a>
  );
}

export function When({ at }: { at?: string }): JSX.Element {
  useTicks(1000);
  if (!at) return <>–</>;
  const age = Date.now() - Date.parse(at);
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {age < -1000 ? `in ${span(age)}` : `${span(age)} ago`}
    </time>
  );
}

/** Hands a form's named controls to `submit`. */
export function onSubmit(submit: (values: Record<string, string>) => void): (event: SubmitEvent) => void {
  return (event) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement, event.submitter);
    submit(Object.fromEntries(form) as Record<string, string>);
  };
}
