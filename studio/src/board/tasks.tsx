// The board's tasks: the totals, those that need a person, and the first few of the rest.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { idOf } from "../gateway/api";
import { useWho } from "../gateway/session";
import type { Shown } from "../gateway/types";
import { taskButtons } from "../tasks/actions";
import { TaskFacts } from "../tasks/facts";
import { type Queue, type Summary, taskOf, titleOf } from "../tasks/tasks";
import { Badge, Card } from "../ui/parts";
import { href, recordHref } from "../ui/route";
import { wordFor } from "./words";

const PER_COLUMN = 5;
const PER_TROUBLE = 3;
/** The gateway looks for outdated work among this many of the newest done tasks. */
const EXAMINED_DONE = 250;
const ESTIMATED = ["free", "blocked", "delayed"];
const TROUBLES = ["parked", "lapsed", "incomplete"];
const COLUMNS = [
  { title: "Waiting", states: ["blocked", "delayed"] },
  { title: "Ready", states: ["free"] },
  { title: "In progress", states: ["held"] },
  { title: "Done", states: ["done"] },
];
const ALWAYS_COUNTED = ["blocked", "free", "held", "done"];
const STATES = ["blocked", "delayed", "free", "held", "done", "outdated", ...TROUBLES, "cancelled"];

interface Props {
  summary: Summary;
  queue: Queue;
}

function fleetHref({ definition, field }: Queue, state: string): string {
  return href(["fleet", definition.name], { field, value: state });
}

/** The number of tasks in those states, less `shown`, marked if it is not exact. */
function countText({ states, approximate }: Summary, wanted: string[], shown = 0): string {
  const count = wanted.reduce((sum, state) => sum + (states[state] ?? 0), 0) - shown;
  const isPartial = wanted.includes("outdated") && (states.done ?? 0) > EXAMINED_DONE;
  const isEstimate = approximate && wanted.some((state) => ESTIMATED.includes(state));
  return `${isEstimate ? "≈" : ""}${count.toLocaleString()}${isPartial ? "+" : ""}`;
}

export function Totals({ summary, queue }: Props): JSX.Element {
  return (
    <nav class="board-totals" aria-label="Totals">
      <a href={href(["fleet", queue.definition.name])}>
        <b>{summary.total.toLocaleString()}</b> {summary.total === 1 ? "task" : "tasks"}
      </a>
      {STATES.filter((state) => summary.states[state] || ALWAYS_COUNTED.includes(state)).map((state) => (
        <a key={state} class={`is-${state}`} href={fleetHref(queue, state)}>
          <b>{countText(summary, [state])}</b> {wordFor(state)}
        </a>
      ))}
    </nav>
  );
}

/** `needsPerson` shows the state and the actions at once. Otherwise the actions are behind a button. */
function Task({
  record,
  queue,
  needsPerson,
}: Omit<Props, "summary"> & { record: Shown; needsPerson?: boolean }): JSX.Element {
  const [expanded, setExpanded] = useState(false);
  const task = taskOf(record, queue);
  const [id, title] = [idOf(record.record), titleOf(record, queue)];
  const buttons = taskButtons(record, queue, useWho());
  const collapse = ({ key, currentTarget }: JSX.TargetedKeyboardEvent<HTMLElement>) => {
    if (key !== "Escape") return;
    setExpanded(false);
    currentTarget.querySelector<HTMLElement>("[aria-expanded]")?.focus();
  };
  const hasActions = buttons.length > 0;
  return (
    <li class={`board-task is-${task.outdated ? "outdated" : task.state}`} data-task={id} onKeyDown={collapse}>
      <div>
        <a class="task-title" href={recordHref("record", record.record, { epoch: record.epoch })} dir="auto">
          {title}
        </a>
        <div class="task-marks">
          {title !== id && <bdi class="code faint">{id}</bdi>} {needsPerson && <Badge text={task.state ?? ""} />}{" "}
          {task.outdated && <Badge text="outdated" />}
          {hasActions && !needsPerson && (
            <button aria-label={`Actions for ${id}`} aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
              ···
            </button>
          )}
        </div>
        <TaskFacts task={task} of={record.record} />
      </div>
      {hasActions && (needsPerson || expanded) && <div class="board-buttons">{buttons}</div>}
    </li>
  );
}

/** Links to the tasks of each state that are not among `shown`. */
function Rest({ summary, queue, states, shown }: Props & { states: string[]; shown: Shown[] }) {
  return states.map((state) => {
    const count = shown.filter((record) => taskOf(record, queue).state === state).length;
    return (
      (summary.states[state] ?? 0) > count && (
        <a key={state} class="board-rest" href={fleetHref(queue, state)}>
          {countText(summary, [state], count)} more {wordFor(state)}
        </a>
      )
    );
  });
}

/** Outdated tasks go first, so that they are not cut off. */
function firstIn({ tasks }: Summary, queue: Queue, states: string[], most: number): Shown[] {
  const isOutdated = (record: Shown) => Number(Boolean(taskOf(record, queue).outdated));
  return states
    .flatMap((state) => tasks.filter((record) => taskOf(record, queue).state === state))
    .toSorted((one, other) => isOutdated(other) - isOutdated(one))
    .slice(0, most);
}

export function Troubles({ summary, queue }: Props): JSX.Element | null {
  const shown = TROUBLES.flatMap((state) => firstIn(summary, queue, [state], PER_TROUBLE));
  if (!shown.length) return null;
  return (
    <Card title="Needs attention">
      <ul class="board-troubles">
        {shown.map((record) => (
          <Task key={record.record} record={record} queue={queue} needsPerson />
        ))}
      </ul>
      <Rest summary={summary} queue={queue} states={TROUBLES} shown={shown} />
    </Card>
  );
}

export function Columns({ summary, queue }: Props): JSX.Element {
  return (
    <div class="board-columns">
      {COLUMNS.map(({ title, states }) => {
        const shown = firstIn(summary, queue, states, PER_COLUMN);
        return (
          <section key={title} aria-label={title}>
            <h2>
              {title} <span class="faint">{countText(summary, states)}</span>
              <code class="faint" title="As Fleet and the API name them">
                {states.join(", ")}
              </code>
            </h2>
            <ul>
              {shown.map((record) => (
                <Task key={record.record} record={record} queue={queue} />
              ))}
            </ul>
            <Rest summary={summary} queue={queue} states={states} shown={shown} />
          </section>
        );
      })}
    </div>
  );
}
