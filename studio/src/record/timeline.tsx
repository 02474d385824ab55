// A page of a record's rows, and the details of the one that is open.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Query } from "../gateway/api";
import { type Stretch, TIMELINE_ROWS } from "../gateway/life";
import type { Row } from "../gateway/types";
import { isWrite } from "../gateway/versions";
import { Badge, Card, Empty, Notice } from "../ui/parts";
import { recordHref, withQuery } from "../ui/route";
import { Value } from "../ui/values";
import { Lanes } from "./lanes";
import { RowFacts } from "./row_facts";

const NO_ROW = { seq: null, field: null, version: null, digest: null };
/** Room around an open row's dot, for its label and its ring. */
const MARGIN = 16;

/** `others` are any other rows of the record that are at hand. */
function Payload({ row, others }: { row: Row; others: Row[] }): JSX.Element | null {
  if (!row.redacted) return row.value === undefined ? null : <Value of={row} />;
  const later = others.filter((other) => other.seq > row.seq && other.outcome === "APPLIED");
  const redaction = later.find((other) => other.target === row.seq);
  if (redaction)
    return (
      <span class="faint">
        (redacted by <bdi>{redaction.author}</bdi>, in row {redaction.seq})
      </span>
    );
  if (row.op !== "checkpoint" || row.outcome !== "APPLIED") return <Value of={row} />;
  const isReplaced = later.some((other) => other.op === "checkpoint" && other.role === row.role);
  return (
    <span class="faint">
      {isReplaced ? "(replaced by a later checkpoint; only a role's newest is kept)" : "(replaced or redacted since)"}
    </span>
  );
}

function Detail({
  row,
  standing,
  others,
  close,
}: {
  row: Row;
  standing?: Row;
  others: Row[];
  close: string;
}): JSX.Element {
  const panel = useRef<HTMLDivElement>(null);
  // The panel sticks to the window's foot, where it could cover the row's own dot.
  useLayoutEffect(() => {
    const dot = panel.current?.parentElement?.querySelector(".write[aria-current]")?.getBoundingClientRect();
    if (!dot || !panel.current) return;
    const hidden = dot.bottom + MARGIN - (innerHeight - panel.current.offsetHeight);
    if (hidden > 0) scrollBy(0, hidden);
    else if (dot.top < 0) scrollBy(0, dot.top - MARGIN);
  }, []);
  const { record, epoch, field } = row;
  return (
    <div class="detail" role="region" aria-label="Selected write" ref={panel}>
      <div class="row">
        <b>
          #{row.seq} {row.op} {field ?? row.role}
          {isWrite(row) && ` v${row.version}`}
        </b>{" "}
        <Badge text={row.outcome} />
        <span class="links">
          {isWrite(row) && (
            <a href={recordHref("impact", record, { epoch, field, version: row.version })}>Its impact</a>
          )}
          <a href={close}>Close</a>
        </span>
      </div>
      <Payload row={row} others={others} />
      <RowFacts row={row} standing={standing} />
    </div>
  );
}

export function Timeline({ stretch, checkpoints }: { stretch: Stretch; checkpoints: Row[] }): JSX.Element {
  const { rows, next, last, selected, standing, problem } = stretch;
  const top = rows[0]?.seq;
  const hasNewer = last && top !== last.seq;
  const linkTo = (changes: Query) => withQuery({ epoch: last?.epoch, ...NO_ROW, cursor: null, from: null, ...changes });
  const onThisPage = { from: hasNewer ? top : null };
  const paging = (
    <span class="links">
      {next && <a href={linkTo({ cursor: next })}>Older</a>}
      {hasNewer && top && top + TIMELINE_ROWS < last.seq && <a href={linkTo({ from: top + TIMELINE_ROWS })}>Newer</a>}
      {hasNewer && <a href={linkTo({})}>Newest</a>}
    </span>
  );
  return (
    <Card title="Timeline" aside={paging}>
      {problem && <Notice tone="warn">{problem}</Notice>}
      {rows.length ? (
        <>
          <Lanes rows={rows.toReversed()} selected={selected} linkTo={({ seq }) => linkTo({ ...onThisPage, seq })} />
          <p class="legend">
            <span class="applied">● applied</span>
            <span class="refused">⊗ refused</span>
            <span>← rested on</span>
            <span class="refused">⇠ rested on a premise that had failed</span>
          </p>
        </>
      ) : (
        <Empty>There are no rows here that you may read.</Empty>
      )}
      {selected && (
        <Detail
          key={selected.digest}
          row={selected}
          standing={standing}
          others={[...rows, ...checkpoints]}
          close={linkTo(onThisPage)}
        />
      )}
    </Card>
  );
}
