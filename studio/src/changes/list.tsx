// The list of Keystone's changes, and what each waits for.

import type { JSX } from "preact";
import { idOf } from "../gateway/api";
import { useLoad, useTicks } from "../gateway/loading";
import { Await, Badge, Card, Empty, Heading, Notice, RecordLink, When } from "../ui/parts";
import { href } from "../ui/route";
import { POLL_MS, command } from "./change";
import "./changes.css";

interface Status extends Record<
  "in_flight" | "waiting_for_a_person" | "next",
  { record: string; what: string; command?: string }[]
> {
  sources: { source: string; state: string; detail: string }[];
}

interface Directive {
  id: string;
  state: string;
  created_at: string;
  content?: { instructions?: string };
  assignment?: { goal: string; branch: string };
}

function Work({ title, items }: { title: string; items: Status["next"] }): JSX.Element {
  return (
    <Card title={title}>
      {!items.length && <Empty>Nothing.</Empty>}
      <ul class="change-items">
        {items.map(({ record, what, command }, index) => {
          const id = record.startsWith("directives/") && idOf(record);
          return (
            <li key={index}>
              {id ? (
                <a href={href(["changes", id])}>
                  <bdi>{id}</bdi>
                </a>
              ) : (
                <RecordLink record={record} />
              )}
              <div>
                <bdi>{what}</bdi>
              </div>
              {command && !command.includes("--basis") && <code class="faint">{command}</code>}
            </li>
          );
        })}
      </ul>
    </Card>
  );
}

function Listed({ directive: { id, state, assignment, content, created_at } }: { directive: Directive }): JSX.Element {
  return (
    <li>
      <div class="row">
        <a href={href(["changes", id])}>
          <bdi>{id}</bdi>
        </a>{" "}
        <Badge text={state} /> <code class="faint">{assignment?.branch}</code>
        <span class="faint">
          for the goal <bdi>{assignment?.goal}</bdi>, <When at={created_at} />
        </span>
      </div>
      <div class="change-gist" dir="auto">
        {content?.instructions?.split("\n")[0]}
      </div>
    </li>
  );
}

export function ChangeList(): JSX.Element {
  const loaded = useLoad(
    "changes",
    () => Promise.all([command<Status>("vantage/status"), command<{ directives: Directive[] }>("dispatch/list")]),
    useTicks(POLL_MS),
  );
  return (
    <>
      <Heading title="Changes" above="From goal to merge" />
      <Await loaded={loaded}>
        {([status, { directives }]) => (
          <>
            {status.sources.map(({ source, state, detail }, index) => (
              <Notice key={index} tone="warn">
                <Badge text={state} />{" "}
                <b>
                  <bdi>{source}</bdi>
                </b>
                : <bdi>{detail}</bdi>
              </Notice>
            ))}
            <div class="thirds">
              <Work title="Waiting for a person" items={status.waiting_for_a_person} />
              <Work title="In flight" items={status.in_flight} />
              <Work title="Next" items={status.next} />
            </div>
            <Card title="Directives">
              {!directives.length ? (
                <Empty>
                  There is no change yet. Add one with <code>keystone add ID 'what to do'</code>.
                </Empty>
              ) : (
                <ul class="change-items">
                  {directives.toReversed().map((directive) => (
                    <Listed key={directive.id} directive={directive} />
                  ))}
                </ul>
              )}
            </Card>
          </>
        )}
      </Await>
    </>
  );
}
