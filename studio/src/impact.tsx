import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { get, pathOf } from "./api";
import { display } from "./json";
import { useLoad, useTicks } from "./loading";
import { Await, Card, Empty, Heading, Notice, onSubmit } from "./parts";
import { type Route, href, recordHref } from "./route";
import type { Link, Rows, Shown } from "./types";
import { inOrder, isWrite } from "./versions";

const [WIDTH, HEIGHT, COLUMN, ROW] = [244, 94, 296, 110];
const LISTED_ROWS = 50;

interface Walk {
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

function Graph({ root, why, impact }: { root: Link; why: Walk; impact: Walk }): JSX.Element {
  const centre: Node = { link: root, column: 0 };
  const nodes = [...nodesOf(centre, why.premises ?? [], -1), centre, ...nodesOf(centre, impact.dependents ?? [], 1)];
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
          <marker
            id="tip"
            class="held"
            viewBox="0 0 8 8"
            refX="7"
            refY="4"
            markerWidth="8"
            markerHeight="8"
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0 0 8 4 0 8z" />
          </marker>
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
          const { record, field, version, author, value } = node.link;
          const [x, y] = place(node);
          const kind = node.column < 0 ? "premise-node" : node.column > 0 ? "dependent-node" : "chosen-node";
          return (
            <foreignObject key={index} x={x} y={y} width={WIDTH} height={HEIGHT}>
              <a
                class={`node ${kind}`}
                title={value === undefined ? undefined : display(value).slice(0, 300)}
                href={
                  node.inner
                    ? recordHref("impact", record, { field, version })
                    : recordHref("record", record, { tab: "blame", field })
                }
              >
                <b>
                  {field}@{version}
                </b>
                <bdi>{record}</bdi>
                <bdi class="faint">{author ?? "the chosen version"}</bdi>
              </a>
            </foreignObject>
          );
        })}
      </svg>
    </div>
  );
}

async function walks(record: string, query: Route["query"]) {
  const shown = await get<Shown>(`/v1/records/${pathOf(record)}`);
  const field = query.field ?? Object.keys(shown.fields).find((name) => shown.fields[name]?.version) ?? "";
  if (!field) return null;
  const walk = (kind: string) =>
    get<Walk>(`/v1/records/${pathOf(record)}/fields/${encodeURIComponent(field)}/${kind}`, { version: query.version });
  const [why, impact, { rows, next }] = await Promise.all([
    walk("why"),
    walk("impact"),
    get<Rows>(`/v1/records/${pathOf(record)}/history`, { field, outcome: "APPLIED", limit: LISTED_ROWS }),
  ]);
  const listed = rows.filter(isWrite).map((row) => row.version);
  const versions = inOrder([0, ...listed, impact.version, shown.fields[field]?.version ?? 0]).toReversed();
  return { shown, field, why, impact, versions, hasOlder: Boolean(next) };
}

export function Impact({ record, query }: { record: string } & Pick<Route, "query">): JSX.Element {
  const loaded = useLoad(
    JSON.stringify([record, query]),
    async () => (record ? walks(record, query) : null),
    useTicks(10_000),
  );
  const { shown, field, impact, versions, hasOlder } = loaded.data ?? {};
  const choose = onSubmit((chosen) => {
    const name = chosen.record?.trim() ?? "";
    location.hash = href(
      ["impact", ...name.split("/")],
      name === record ? { field: chosen.field, version: chosen.field === field ? chosen.version : null } : {},
    );
  });
  return (
    <>
      <Heading title="Impact" above="What a version rested on, and what rested on it" />
      <form class="row picker" key={`${record} ${field} ${impact?.version}`} onSubmit={choose}>
        <label>
          Record <input name="record" defaultValue={record} placeholder="CLASS/ID" pattern="[^\/]+/[^\/]+" required />
        </label>
        {shown && field && (
          <>
            <label>
              Field{" "}
              <select name="field">
                {Object.keys(shown.fields).map((name) => (
                  <option key={name} selected={name === field}>
                    {name}
                  </option>
                ))}
              </select>
            </label>
            <label>
              Version{" "}
              <select name="version">
                {versions?.map((version) => (
                  <option key={version} value={version} selected={version === impact?.version}>
                    {version || "0 (unwritten)"}
                  </option>
                ))}
              </select>
            </label>
            {hasOlder && <a href={recordHref("record", record, { tab: "blame", field })}>Older versions</a>}
          </>
        )}
        <button>Show</button>
      </form>
      <Await loaded={loaded}>
        {(found) => {
          if (!found)
            return (
              <Empty>
                {record
                  ? "This record has no written field that you may read."
                  : "Name a record, or choose Impact beside any field."}
              </Empty>
            );
          const { why, impact, field } = found;
          const hidden = why.hidden + impact.hidden;
          return (
            <Card
              title={`${field}@${impact.version}`}
              aside={
                <span class="faint">
                  rested on {why.premises?.length} · {impact.dependents?.length} rested on it · arrows lead to premises
                </span>
              }
            >
              {hidden > 0 && (
                <Notice tone="info">
                  {hidden} more {hidden === 1 ? "is" : "are"} in fields that you may not read.
                </Notice>
              )}
              {Boolean(why.expired) && (
                <Notice tone="info">{why.expired} of its premises are in records that have expired.</Notice>
              )}
              {(why.truncated || impact.truncated) && (
                <Notice tone="warn">The graph is too large to show whole. Choose a version further out.</Notice>
              )}
              <Graph root={{ record, field, version: impact.version, depth: 0 }} why={why} impact={impact} />
            </Card>
          );
        }}
      </Await>
    </>
  );
}
