// The graph of needs among the board's tasks.

import type { JSX } from "preact";
import type { Shown } from "../gateway/types";
import { type Queue, type Summary, nameIn, needsOf, taskOf, titleOf } from "../tasks/tasks";
import { Card } from "../ui/parts";
import { recordHref } from "../ui/route";
import { BOX, type Edge, layOut } from "./layers";
import { wordFor } from "./words";

const MOST_BOXES = 24;
const MOST_EDGES = 48;
const MOST_NEEDS_OF_ONE = 8;
/** The order in which tasks get a place in the graph. */
const URGENCY = ["outdated", "parked", "held", "lapsed", "blocked", "delayed", "incomplete", "free", "done"];

/** The needs of the most urgent tasks, as many as can be read, and how many of the other needs there are. */
function chooseEdges({ tasks }: Summary, queue: Queue): { edges: Edge[]; leftOut: number } {
  const urgency = (record: Shown) => {
    const { outdated, state = "" } = taskOf(record, queue);
    return URGENCY.indexOf(outdated ? "outdated" : state);
  };
  const edges: Edge[] = [];
  let names = new Set<string>();
  let all = 0;
  for (const record of tasks.toSorted((one, other) => urgency(one) - urgency(other))) {
    const needs = needsOf(record, queue);
    all += needs.length;
    const drawn = needs.slice(0, MOST_NEEDS_OF_ONE);
    const grown = new Set([...names, record.record, ...drawn]);
    if (!drawn.length || grown.size > MOST_BOXES || edges.length + drawn.length > MOST_EDGES) continue;
    names = grown;
    edges.push(...drawn.map((from) => ({ from, to: record.record })));
  }
  return { edges, leftOut: all - edges.length };
}

/** Without `record`, the task is missing or of another class, and only the tasks that it blocks know its `state`. */
function Box({ name, record, state, queue }: { name: string; record?: Shown; state?: string; queue: Queue }) {
  const outdated = record && taskOf(record, queue).outdated;
  const title = record ? titleOf(record, queue) : nameIn(queue.definition.name, name);
  return (
    <a
      class={`need-box is-${outdated ? "outdated" : state}`}
      href={recordHref("record", name, { epoch: record?.epoch })}
      title={title}
    >
      <bdi>{title}</bdi>
      <span>{[wordFor(state), outdated && "outdated"].filter(Boolean).join(", ")}</span>
    </a>
  );
}

export function NeedsGraph({ summary, queue }: { summary: Summary; queue: Queue }): JSX.Element | null {
  const { edges, leftOut } = chooseEdges(summary, queue);
  if (!edges.length) return null;
  const records = new Map([...summary.tasks, ...summary.needed].map((record) => [record.record, record]));
  const tasks = new Map([...records].map(([name, record]) => [name, taskOf(record, queue)]));
  const blockers = new Map(
    [...tasks.values()].flatMap(({ blocked_by = [] }) => blocked_by.map(({ record, state }) => [record, state])),
  );
  const isOutdated = ({ from, to }: Edge) => tasks.get(to)?.outdated?.some(({ record }) => record === from);
  const { width, height, boxes, paths } = layOut(edges);
  const isPartial = leftOut > 0 || summary.total - (summary.states.cancelled ?? 0) > summary.tasks.length;
  return (
    <Card
      title="Needs"
      aside={
        <span class="faint">
          An arrow leads from a task to one that needs it.{isPartial && " Only some tasks are drawn."}
        </span>
      }
    >
      <div class="scroll needs-graph">
        <svg width={width} height={height} role="group" aria-label="The graph of needs">
          {["need", "outdated-need"].map((kind) => (
            <marker key={kind} id={kind} markerUnits="userSpaceOnUse" markerWidth="6" markerHeight="8" refY="4">
              <path d="M0 0L6 4L0 8z" />
            </marker>
          ))}
          {paths.map((edge) => {
            const kind = isOutdated(edge) ? "outdated-need" : "need";
            return <path key={`${edge.from}\n${edge.to}`} class={kind} d={edge.path} marker-end={`url(#${kind})`} />;
          })}
          {boxes.map(({ name, x, y }) => (
            <foreignObject key={name} x={x} y={y} {...BOX}>
              <Box
                name={name}
                record={records.get(name)}
                state={tasks.get(name)?.state ?? blockers.get(name)}
                queue={queue}
              />
            </foreignObject>
          ))}
        </svg>
      </div>
    </Card>
  );
}
