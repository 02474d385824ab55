import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Action, ActionState, useAction, wasOvertaken } from "./action";
import { Fields } from "./fields";
import { display, typed } from "./json";
import { useLoad, useTicks } from "./loading";
import { Await, Badge, Card, Empty, Heading, RecordLink, Tabs, onSubmit } from "./parts";
import { Byline, Diff, Value } from "./values";
import { decisionFields } from "./reviews";
import { type Route, href, withQuery } from "./route";
import { may, useWho } from "./session";
import { type Snapshot, basisText, decide, decline, differences, readView, takeSnapshot } from "./snapshot";
import type { FieldSpec } from "./types";
import "./review.css";

const WATCH_MS = 2000;
const LIFETIMES = { "15 minutes": 900, "1 hour": 3600, "1 day": 86_400, "7 days": 604_800 };

function Changes({ seen }: { seen: Snapshot }): JSX.Element {
  const loaded = useLoad(seen.name, () => takeSnapshot(seen.name, seen.asked && String(seen.asked.request.seq)));
  return (
    <Await loaded={loaded}>
      {(now) => (
        <ul class="changes" aria-label="What changed">
          {now.asked?.answer && (
            <li>
              <div>
                The request is <Badge text={now.asked.state} />
              </div>
              <Byline of={now.asked.answer} />
            </li>
          )}
          {differences(seen, now).map(({ record, field, before, after }) => (
            <li key={`${record} ${field}`}>
              <div>
                <bdi>{record}</bdi> <b>{field}</b> v{before?.version ?? 0} → v{after.version}{" "}
                {after.state && <Badge text={after.state} />}
              </div>
              {after.value !== undefined &&
                (before?.value === undefined ? (
                  <Value of={after} />
                ) : (
                  <Diff before={before.value} after={after.value} />
                ))}
              {after.author && <Byline of={after} />}
              {after.entries
                ?.filter(({ version }) => version > (before?.version ?? 0))
                .map((entry) => (
                  <div key={entry.version}>
                    <Value of={entry} />
                    <Byline of={entry} />
                  </div>
                ))}
            </li>
          ))}
        </ul>
      )}
    </Await>
  );
}

/** Each button's text, and the value that it writes. None if the value must be typed. */
function choicesOf(spec: FieldSpec): [string, unknown][] {
  if (spec.mode === "authority") return [];
  return spec.type === "boolean"
    ? [
        ["Accept", true],
        ["Decline", false],
      ]
    : (spec.enum ?? []).map((value) => [display(value), value]);
}

function Decide({ snapshot, field, action }: { snapshot: Snapshot; field: string; action: Action }): JSX.Element {
  const who = useWho();
  const { definition, asked } = snapshot;
  const spec = definition.fields[field];
  if (!spec || !may(who, "write", definition, field)) return <Empty>Your roles do not let you decide this.</Empty>;
  const grants = spec.mode === "authority";
  const readable = Object.keys(definition.fields).filter((name) => may(who, "read", definition, name));
  const choices: [string, unknown][] = asked ? [[grants ? "Grant" : "Accept", asked.request.value]] : choicesOf(spec);
  const submit = onSubmit(({ choice, text = "", evidence: reason, to, lifetime }) => {
    const evidence = reason || undefined;
    if (asked && choice === "decline")
      return action.run("Declined.", () => decline(snapshot, readable, asked.request, evidence));
    const [label, value] = choices[Number(choice)] ?? [];
    const done = grants
      ? "Granted."
      : label === "Accept"
        ? "Accepted."
        : label === "Decline"
          ? "Declined."
          : `${field} is set.`;
    const grant = grants ? { to: to?.trim(), expires_seconds: Number(lifetime) } : {};
    action.run(done, () =>
      decide(snapshot, readable, { field, value: label ? value : typed(text, spec.type), evidence, ...grant }),
    );
  });
  return (
    <form class="decide" onSubmit={submit}>
      {/* Enter in a text box presses the first button, and must decide nothing. */}
      <button hidden disabled />
      {!choices.length && (
        <label>
          {grants ? "The exact action" : "Value"}
          <textarea name="text" required />
        </label>
      )}
      {grants && (
        <>
          <label>
            For the identity
            <input name="to" required defaultValue={asked?.request.author} />
          </label>
          <label>
            Good for
            <select name="lifetime">
              {Object.entries(LIFETIMES).map(([text, seconds]) => (
                <option key={text} value={seconds}>
                  {text}
                </option>
              ))}
            </select>
          </label>
        </>
      )}
      {spec.depends_on && (
        <p class="faint">
          The grant lapses if any of these changes:{" "}
          {spec.depends_on.map((name) => `${name}@${snapshot.view?.record.fields[name]?.version ?? 0}`).join(", ")}.
        </p>
      )}
      <label>
        Evidence{spec.evidence !== "required" && " (optional)"}
        <textarea name="evidence" required={spec.evidence === "required"} />
      </label>
      <div class="row">
        {choices.map(([text], index) => (
          <button
            key={text}
            name="choice"
            value={index}
            class={index === 0 && (asked || spec.type === "boolean") ? "primary" : ""}
            disabled={Boolean(asked?.request.redacted)}
          >
            {text}
          </button>
        ))}
        {!choices.length && <button class="primary">{grants ? "Grant" : "Write"}</button>}
        {asked && (
          <button name="choice" value="decline" formNoValidate>
            Decline
          </button>
        )}
      </div>
    </form>
  );
}

function Question({ snapshot, chosen, action }: { snapshot: Snapshot; chosen?: string; action: Action }): JSX.Element {
  const who = useWho();
  const { asked, definition } = snapshot;
  if (asked) {
    const { request, answer, state } = asked;
    return (
      <Card title={`Request for ${request.field}`} aside={!action.done && <Badge text={state} />}>
        <div class="padded">
          <Value of={request} />
          <Byline of={request} />
          {answer && (
            <>
              <p>
                <b>Answer</b>
              </p>
              <Byline of={answer} />
            </>
          )}
        </div>
        {!answer && !action.done && <Decide snapshot={snapshot} field={request.field ?? ""} action={action} />}
      </Card>
    );
  }
  const fields = decisionFields(who, definition);
  const field = chosen ?? fields[0];
  if (!field)
    return (
      <Card title="Decision">
        <Empty>This class has nothing for you to decide.</Empty>
      </Card>
    );
  const links = fields.map((name) => ({ text: name, to: withQuery({ field: name }), current: name === field }));
  return (
    <Card title={`Decide ${field}`} aside={fields.length > 1 && <Tabs label="Decision" links={links} />}>
      {action.done ? (
        <Empty>Your decision is on record.</Empty>
      ) : (
        <Decide snapshot={snapshot} field={field} action={action} />
      )}
    </Card>
  );
}

function Sources({ snapshot: { view, sources } }: { snapshot: Snapshot }): JSX.Element {
  const meanings = {
    stale:
      "The value that was cited has since been replaced. This is the source as it stood when you opened the review.",
    missing: "The cited record has expired or been deleted.",
    hidden: "You may not read the cited row.",
    current: "",
  };
  return (
    <>
      {view?.sources.map(({ record, state }) => {
        const shown = sources.get(record);
        return (
          <Card key={record} title={`Source ${record}`} aside={<Badge text={state} />}>
            {meanings[state] && <p class="padded faint">{meanings[state]}</p>}
            {shown && <Fields record={shown} />}
          </Card>
        );
      })}
      {view?.truncated && <Empty>It has more sources than a view holds.</Empty>}
      {view?.elsewhere && (
        <Empty>
          Not checked, being in other stores:{" "}
          <bdi>{view.elsewhere.map(({ store, record }) => `${store}:${record}`).join(", ")}</bdi>
        </Empty>
      )}
    </>
  );
}

function Opened({
  snapshot,
  field,
  refresh,
}: {
  snapshot: Snapshot;
  field?: string;
  refresh: () => void;
}): JSX.Element {
  const action = useAction();
  // Only ever compared with the snapshot, and never shown in its place.
  const now = useLoad(snapshot.name, async () => basisText(await readView(snapshot.name)), useTicks(WATCH_MS));
  return (
    <>
      <Await loaded={{ ...now, data: true }}>{() => null}</Await>
      <ActionState
        action={action}
        moved={now.data !== undefined && now.data !== basisText(snapshot.view)}
        refresh={refresh}
      >
        {wasOvertaken(action) && <Changes seen={snapshot} />}
      </ActionState>
      <div class="columns">
        <div>
          <Card title="Record" aside={<RecordLink record={snapshot.name} />}>
            {snapshot.view ? (
              <Fields record={snapshot.view.record} />
            ) : (
              <Empty>The record does not exist yet. Accepting creates it.</Empty>
            )}
          </Card>
          <Sources snapshot={snapshot} />
        </div>
        <div class="side">
          <Question snapshot={snapshot} chosen={field} action={action} />
        </div>
      </div>
    </>
  );
}

export function Review({ record, query }: { record: string } & Pick<Route, "query">): JSX.Element {
  const [opening, setOpening] = useState(0);
  const key = `${record} ${query.request} ${query.field} ${opening}`;
  const loaded = useLoad(key, () => takeSnapshot(record, query.request));
  return (
    <>
      <Heading title={`Review ${record}`} above={<a href={href(["review"])}>← All that waits</a>} />
      <Await loaded={loaded}>
        {(snapshot) => (
          <Opened key={key} snapshot={snapshot} field={query.field} refresh={() => setOpening(opening + 1)} />
        )}
      </Await>
    </>
  );
}
