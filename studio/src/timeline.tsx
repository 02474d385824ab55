import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { RowFacts } from "./row_facts";
import { Badge } from "./parts";
import { Value } from "./values";
import { withQuery } from "./route";
import type { Row } from "./types";
import { isWrite } from "./versions";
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
  return `${name.length > room ? `${name.slice(0, room - 1)}…` : name}${version}`;
}

/** A curve from a write back to its premise, which ends at that one's edge. */
function arrow(from: [number, number], to: [number, number]): string {
  const [[x1, y1], [x2, y2]] = [from, to];
  const lift = y1 === y2 ? -26 : 0;
  return `M${x1 - RADIUS} ${y1} C${x1 - STEP / 2} ${y1 + lift} ${x2 + STEP / 2} ${y2 + lift} ${x2 + RADIUS + 3} ${y2}`;
}

/** One lane for each agent. `rows` come oldest first. */
export function Timeline({ rows, selected }: { rows: Row[]; selected?: Row }): JSX.Element {
  const lanes = [...new Set(rows.map((row) => row.author))];
  const place = (row: Row): [number, number] => [
    (rows.indexOf(row) + 0.5) * STEP,
    (lanes.indexOf(row.author) + 0.42) * LANE,
  ];
  const width = rows.length * STEP;
  const scroller = useRef<HTMLDivElement>(null);
  const centre = selected ? place(selected)[0] : width;
  useEffect(() => {
    const box = scroller.current;
    if (box && (centre < box.scrollLeft || centre > box.scrollLeft + box.clientWidth))
      box.scrollLeft = centre - box.clientWidth / 2;
  }, [centre]);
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
        return source ? [{ path: arrow(place(row), place(source)), broke, chosen: row === selected }] : [];
      }),
  );
  return (
    <>
      <div class="timeline">
        <ul class="lanes" aria-label="Agents">
          {lanes.map((author) => (
            <li key={author} title={author}>
              <bdi>{author}</bdi>
            </li>
          ))}
        </ul>
        <div class="scroll" ref={scroller}>
          <svg width={width} height={lanes.length * LANE} role="group" aria-label="Writes, oldest first">
            <defs>
              {["held", "broke"].map((kind) => (
                <marker
                  key={kind}
                  id={kind}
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
              ))}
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
                  href={withQuery({ seq: row.seq })}
                  class={`write ${applied ? "applied" : "refused"}`}
                  aria-current={row === selected ? "true" : undefined}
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
      <p class="legend">
        <span class="applied">● applied</span>
        <span class="refused">⊗ refused</span>
        <span>← rested on</span>
        <span class="refused">⇠ rested on a version that had moved</span>
      </p>
      {selected && (
        <div class="detail" role="region" aria-label="Selected write">
          <div>
            <b>
              #{selected.seq} {selected.op} {selected.field ?? selected.role}
              {isWrite(selected) && ` v${selected.version}`}
            </b>{" "}
            <Badge text={selected.outcome} />
          </div>
          {(selected.value !== undefined || selected.redacted) && <Value of={selected} />}
          <RowFacts row={selected} />
        </div>
      )}
    </>
  );
}
