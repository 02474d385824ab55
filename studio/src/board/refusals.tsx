// The latest refusals, each with its reason.

import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { classOf, get, getIfShown, pathOf } from "../gateway/api";
import { causeOf, contestedField } from "../gateway/causes";
import { display } from "../gateway/json";
import { useLoad } from "../gateway/loading";
import type { Row, Rows, Shown } from "../gateway/types";
import { Name, shortName } from "../tasks/facts";
import { idOf } from "../tasks/tasks";
import { Await, Badge, Card, Empty, When } from "../ui/parts";
import { href, recordHref } from "../ui/route";
import { shorten } from "../ui/text";
import { type Project, filePath } from "./project";

const SHOWN = 4;
/** A refused transaction also leaves up to 63 aborted rows, which say nothing. */
const ROWS = 64 + SHOWN;
const REASON_CHARACTERS = 240;

interface Refused {
  row: Row;
  reason: string;
}

/** Fetches the newest row of a history that passes `query`. */
type Lookup = (record: string, query: Record<string, string | number>) => Promise<Row | undefined>;

/** Keeps its answers from one load to the next, so that only a new refusal costs a call. */
function remembering(known: Map<string, Row | undefined>, kept: Map<string, Row | undefined>): Lookup {
  return async (record, query) => {
    const key = JSON.stringify([record, query]);
    const row = known.has(key)
      ? known.get(key)
      : (await getIfShown<Rows>(`/v1/records/${pathOf(record)}/history`, { ...query, limit: 1 }))?.rows[0];
    kept.set(key, row);
    return row;
  };
}

/** The guard refuses an edit of a changed file itself, and notes that in the file's `refusals`. */
async function staleEdits(lookup: Lookup): Promise<Row[]> {
  const { records } = await get<{ records: Shown[] }>("/v1/records/files", {
    where: JSON.stringify({ refusals: { ne: null } }),
    order: "-updated_at",
    fields: "refusals",
    limit: 2 * SHOWN,
  });
  const rows = await Promise.all(
    records.map(({ record, epoch, fields }) =>
      lookup(record, { epoch, field: "refusals", version: fields.refusals?.version ?? 0 }),
    ),
  );
  return rows.filter((row) => row !== undefined);
}

/** The newest few, without the repeats of an agent that keeps trying. */
function newest(rows: Row[]): Row[] {
  const seen = new Set<string>();
  const isNew = ({ author, record, field, outcome }: Row) =>
    seen.size < seen.add(JSON.stringify([author, record, field, outcome])).size;
  return rows
    .filter(({ outcome }) => outcome !== "ABORTED")
    .sort((one, other) => other.at.localeCompare(one.at))
    .filter(isNew)
    .slice(0, SHOWN);
}

async function explain(row: Row, lookup: Lookup): Promise<Refused> {
  if (row.outcome === "APPLIED") {
    return { row, reason: row.redacted ? "the file had changed" : `“${display(row.value)}”` };
  }
  const field = contestedField(row);
  const standing = field
    ? await lookup(row.record, { epoch: row.epoch, field, from: row.seq, outcome: "APPLIED" })
    : undefined;
  const holder = row.outcome === "HELD" && standing?.owner;
  return { row, reason: holder ? `${shortName(holder)} was holding it` : causeOf(row, standing) };
}

function Item({ row, reason, project }: Refused & { project?: Project }): JSX.Element {
  const isFile = project && classOf(row.record) === "files";
  const isEdit = isFile && (row.outcome === "APPLIED" || row.op === "claim");
  const act = row.field && row.op === "put" ? `write ${row.field} of` : row.op.replace("_", "-");
  return (
    <li>
      <p>
        <b>
          <Name identity={row.author} />
        </b>{" "}
        could not {isEdit ? "edit" : act === "append" ? `add to ${row.field} of` : act}{" "}
        <a class="code" href={recordHref("record", row.record, { epoch: row.epoch, seq: row.seq })}>
          <bdi>{isFile ? filePath(row.record) : idOf(row.record)}</bdi>
        </a>
      </p>
      <p class="faint">
        <Badge text={row.outcome === "APPLIED" ? "stale edit" : row.outcome} tone="bad" />{" "}
        <bdi>{shorten(reason, REASON_CHARACTERS)}</bdi> · <When at={row.at} />
      </p>
    </li>
  );
}

export function Refusals({
  className,
  project,
  pulse,
}: {
  className: string;
  project?: Project;
  pulse: number;
}): JSX.Element {
  const known = useRef(new Map<string, Row | undefined>());
  const classes = project ? [className, "files"] : [className];
  const loaded = useLoad(
    classes.join(),
    async () => {
      const kept = new Map<string, Row | undefined>();
      const lookup = remembering(known.current, kept);
      const [edits, ...pages] = await Promise.all([
        project ? staleEdits(lookup) : [],
        ...classes.map((name) => get<Rows>(`/v1/history/${name}`, { outcome: "refused", limit: ROWS })),
      ]);
      const rows = newest([...edits, ...pages.flatMap((page) => page.rows)]);
      const refusals = await Promise.all(rows.map((row) => explain(row, lookup)));
      known.current = kept;
      return refusals;
    },
    pulse,
  );
  return (
    <Card title="Latest refusals" aside={<a href={href(["contention", project ? "files" : className])}>Contention</a>}>
      <Await loaded={loaded}>
        {(refusals) =>
          refusals.length ? (
            <ul class="board-list">
              {refusals.map((refused) => (
                <Item key={refused.row.digest} {...refused} project={project} />
              ))}
            </ul>
          ) : (
            <Empty>Nobody has been refused lately.</Empty>
          )
        }
      </Await>
    </Card>
  );
}
