// A version between what it rested on and what rested on it.

import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Link } from "../gateway/types";
import { recordHref } from "../ui/route";
import { Excerpt } from "../ui/values";
import { Arrowhead } from "./lanes";
import "./graphs.css";

const [WIDTH, HEIGHT, COLUMN, ROW] = [244, 94, 296, 110];
/** A phone has room for one column only. */
const NARROW = matchMedia("(max-width: 600px)");

export interface Walk {
  version: number;
  dependents?: Link[];
  premises?: Link[];
  hidden: number;
  expired?: number;
  truncated?: boolean;
}

interface Node {
  link: Link;
  /** Negative for a premise, and 0 for the chosen version. */
  column: number;
  /** The neighbour nearer to the chosen version. */
  inner?: Node;
}

function nodesOf(root: Node, links: Link[], direction: number): Node[] {
  const nodes: Node[] = [];
  for (const link of links) {
    const inner = nodes[link.parent ?? -1] ?? root;
    nodes.push({ link, column: inner.column + direction, inner });
  }
  return nodes;
}

/** The chosen version opens its write, and any other becomes the chosen one. */
function Version({ node: { link, column } }: { node: Node }): JSX.Element {
  const { record, epoch, field, version, author, value } = link;
  const kind = column < 0 ? "premise-node" : column > 0 ? "dependent-node" : "chosen-node";
  return (
    <a
      class={`node ${kind}`}
      href={recordHref(column ? "impact" : "record", record, { epoch, field, version: version || null })}
    >
      <b title={`${field}@${version}`}>
        {field}@{version}
      </b>
      <bdi title={record}>{record}</bdi>
      <bdi class="faint" title={author}>
        {author ?? (version ? "open this write" : "unwritten")}
      </bdi>
      {value !== undefined && <Excerpt of={link} />}
    </a>
  );
}

function Column({ nodes }: { nodes: Node[] }): JSX.Element {
  const heading = (column: number) => {
    if (!column) return "The chosen version";
    const steps = Math.abs(column) > 1 ? `, ${Math.abs(column)} steps away` : "";
    return `${column < 0 ? "It rested on" : "Rested on it"}${steps}`;
  };
  const columns = [...Map.groupBy(nodes, (node) => node.column)].sort(([a], [b]) => a - b);
  return (
    <div class="graph-list">
      {columns.map(([column, members]) => (
        <section key={column}>
          <p class="faint">{heading(column)}</p>
          {members.map((node, index) => (
            <Version key={index} node={node} />
          ))}
        </section>
      ))}
    </div>
  );
}

function Drawing({ nodes, centre }: { nodes: Node[]; centre: Node }): JSX.Element {
  const columns = Map.groupBy(nodes, (node) => node.column);
  const first = Math.min(...columns.keys());
  const tallest = Math.max(...[...columns.values()].map((column) => column.length));
  const place = (node: Node): [number, number] => {
    const column = columns.get(node.column) ?? [];
    // Centred among the first few, so that the chosen version is in view however many rested on it.
    const top = Math.max(0, Math.min(tallest, 6) - column.length) / 2;
    return [(node.column - first) * COLUMN + 2, (top + column.indexOf(node)) * ROW + 2];
  };
  const scroller = useRef<HTMLDivElement>(null);
  const [centreX] = place(centre);
  useEffect(() => scroller.current?.scrollTo(centreX - (scroller.current.clientWidth - WIDTH) / 2, 0), [centreX]);
  return (
    <div class="scroll graph" ref={scroller}>
      <svg
        width={(columns.size - 1) * COLUMN + WIDTH + 4}
        height={(tallest - 1) * ROW + HEIGHT + 4}
        role="group"
        aria-label="What it rested on, and what rested on it"
      >
        <defs>
          <Arrowhead id="tip" kind="held" />
        </defs>
        {nodes.map((node, index) => {
          if (!node.inner) return null;
          const [[x1, y1], [x2, y2]] =
            node.column > 0 ? [place(node), place(node.inner)] : [place(node.inner), place(node)];
          const middle = (x1 + x2 + WIDTH) / 2;
          return (
            <path
              key={index}
              class="premise held"
              marker-end="url(#tip)"
              d={`M${x1} ${y1 + HEIGHT / 2} C${middle} ${y1 + HEIGHT / 2} ${middle} ${y2 + HEIGHT / 2} ${x2 + WIDTH + 1} ${y2 + HEIGHT / 2}`}
            />
          );
        })}
        {nodes.map((node, index) => {
          const [x, y] = place(node);
          return (
            <foreignObject key={index} x={x} y={y} width={WIDTH} height={HEIGHT}>
              <Version node={node} />
            </foreignObject>
          );
        })}
      </svg>
    </div>
  );
}

function useIsNarrow(): boolean {
  const [isNarrow, setNarrow] = useState(NARROW.matches);
  useEffect(() => {
    const follow = () => setNarrow(NARROW.matches);
    NARROW.addEventListener("change", follow);
    return () => NARROW.removeEventListener("change", follow);
  }, []);
  return isNarrow;
}

export function ImpactGraph({ root, why, impact }: { root: Link; why: Walk; impact: Walk }): JSX.Element {
  const centre: Node = { link: root, column: 0 };
  const nodes = [...nodesOf(centre, why.premises ?? [], -1), centre, ...nodesOf(centre, impact.dependents ?? [], 1)];
  return useIsNarrow() ? <Column nodes={nodes} /> : <Drawing nodes={nodes} centre={centre} />;
}
