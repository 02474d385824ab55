// The timeline's picture: one lane for each agent, and a dot for each row.

import type { JSX, RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Row } from "../gateway/types";
import { shorten } from "../ui/text";
import "./graphs.css";

const STEP = 100;
const LANE = 64;
const RADIUS = 9;
/** These are labelled by what was done, so that an operator's step stands out from a claim. */
const CONTROL_OPS = ["cancel", "retry", "force_release"];
const LABEL_LENGTH = 17;

/** After a restore a version has 16 digits, of which the last tell it from its neighbours. */
function shortened(version: number): string {
  return version < 10_000_000 ? String(version) : `…${String(version).slice(-4)}`;
}

function label(row: Row): string {
  const name = CONTROL_OPS.includes(row.op) ? row.op : (row.field ?? row.op);
  const version = row.outcome === "APPLIED" && row.version ? ` v${shortened(row.version)}` : "";
  const room = Math.max(LABEL_LENGTH - version.length, 2);
  return `${name.length > room ? shorten(name, room - 1) : name}${version}`;
}

/** A curve from a write back to its premise, which ends at that one's edge. */
function arrow(from: [number, number], to: [number, number]): string {
  const [[x1, y1], [x2, y2]] = [from, to];
  const lift = y1 === y2 ? -26 : 0;
  return `M${x1 - RADIUS} ${y1} C${x1 - STEP / 2} ${y1 + lift} ${x2 + STEP / 2} ${y2 + lift} ${x2 + RADIUS + 3} ${y2}`;
}

export function Arrowhead({ id, kind }: { id: string; kind: "held" | "broke" }): JSX.Element {
  return (
    <marker
      id={id}
      class={kind}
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
  );
}

/** Brings a newly selected row into view. Otherwise the same rows stay in view, or the newest if those were. */
function useScroller(rows: Row[], selected?: number): RefObject<HTMLDivElement> {
  const scroller = useRef<HTMLDivElement>(null);
  const before = useRef<{ rows: Row[]; selected?: number }>({ rows: [] });
  useLayoutEffect(() => {
    const [box, old] = [scroller.current, before.current];
    before.current = { rows, selected };
    if (!box) return;
    const indexIn = (list: Row[], seq?: number) => list.findIndex((row) => row.seq === seq);
    const dropped = indexIn(old.rows, rows[0]?.seq);
    const wasAtEnd = box.scrollLeft + box.clientWidth >= old.rows.length * STEP - RADIUS;
    if (dropped < 0 || (wasAtEnd && !selected && !old.selected)) box.scrollLeft = box.scrollWidth;
    else if (dropped > 0) box.scrollLeft -= dropped * STEP;

    if (!selected || (selected === old.selected && dropped >= 0)) return;
    const centre = (indexIn(rows, selected) + 0.5) * STEP;
    if (Math.abs(centre - box.scrollLeft - box.clientWidth / 2) > (box.clientWidth - STEP) / 2)
      box.scrollLeft = centre - box.clientWidth / 2;
  }, [rows, selected]);
  return scroller;
}

/** `rows` come oldest first. */
export function Lanes({
  rows,
  selected,
  linkTo,
}: {
  rows: Row[];
  selected?: Row;
  linkTo: (row: Row) => string;
}): JSX.Element {
  // By name, so that no lane moves when the oldest rows leave the page.
  const lanes = [...new Set(rows.map((row) => row.author))].sort(
    new Intl.Collator(undefined, { numeric: true }).compare,
  );
  const place = (row: Row): [number, number] => [
    (rows.indexOf(row) + 0.5) * STEP,
    (lanes.indexOf(row.author) + 0.42) * LANE,
  ];
  const width = rows.length * STEP;
  const scroller = useScroller(rows, selected?.seq);
  const arrows = rows.flatMap((row) =>
    (row.based_on ?? [])
      .filter((premise) => !premise.record)
      .flatMap((premise) => {
        const source = rows.find(
          (other) =>
            other.outcome === "APPLIED" &&
            other.op !== "renew" &&
            other.field === premise.field &&
            other.version === premise.version,
        );
        const broke = row.moved?.some((moved) => !moved.record && moved.field === premise.field);
        return source ? [{ path: arrow(place(row), place(source)), broke, chosen: row.seq === selected?.seq }] : [];
      }),
  );
  return (
    <div class="timeline">
      <ul class="lanes" aria-label="Agents">
        {lanes.map((author) => (
          <li key={author}>
            <bdi>{author}</bdi>
          </li>
        ))}
      </ul>
      <div class="scroll" ref={scroller}>
        <svg width={width} height={lanes.length * LANE} role="group" aria-label="Writes, oldest first">
          <defs>
            <Arrowhead id="held" kind="held" />
            <Arrowhead id="broke" kind="broke" />
          </defs>
          {arrows.map(({ path, broke, chosen }, index) => (
            <path
              key={index}
              d={path}
              class={`premise ${broke ? "broke" : "held"} ${chosen ? "chosen" : ""}`}
              marker-end={`url(#${broke ? "broke" : "held"})`}
            />
          ))}
          {rows.map((row) => {
            const [x, y] = place(row);
            const applied = row.outcome === "APPLIED";
            return (
              <a
                key={row.seq}
                href={linkTo(row)}
                class={`write ${applied ? "applied" : "refused"}`}
                aria-current={row.seq === selected?.seq ? "true" : undefined}
                aria-label={`${row.seq}: ${row.op} ${row.field ?? ""} by ${row.author}, ${row.outcome}`}
              >
                <circle class="ring" cx={x} cy={y} r={RADIUS + 5} />
                <circle class="dot" cx={x} cy={y} r={RADIUS} />
                {!applied && <path d={`M${x - 4} ${y - 4}l8 8m0 -8l-8 8`} />}
                <text x={x} y={y + 28}>
                  {label(row)}
                </text>
              </a>
            );
          })}
        </svg>
      </div>
    </div>
  );
}
