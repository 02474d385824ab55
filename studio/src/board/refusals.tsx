// The latest refusals, each with its reason.

import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { classOf, gather, get, idOf } from "../gateway/api";
import { causeOf } from "../gateway/causes";
import { display } from "../gateway/json";
import { rowAt, standingOf } from "../gateway/life";
import { useLoad } from "../gateway/loading";
import type { Row, Shown } from "../gateway/types";
import { Await, Badge, Card, Empty, Name, When } from "../ui/parts";
import { href, recordHref } from "../ui/route";
import { shortName, shorten } from "../ui/text";
import { filePath } from "./project";

/** A refused transaction also leaves up to this many aborted rows, which say nothing. */
const ABORTED_ROWS = 63;
const REASON_CHARACTERS = 240;

const VERBS = new Map([
  ["put", "write"],
  ["append", "add to"],
]);

interface Refused {
  row: Row;
  reason: string;
}

/** Finds a row that never changes. `key` names it. */
type Lookup = (key: string, find: () => Promise<Row | undefined>) => Promise<Row | undefined>;

/** Keeps its answers from one load to the next, so that only a new refusal costs a call. */
function remembering(known: Map<string, Row | undefined>, kept: Map<string, Row | undefined>): Lookup {
  return async (key, find) => {
    const row = known.has(key) ? known.get(key) : await find();
    kept.set(key, row);
    return row;
  };
}

/** The guard refuses an edit of a changed file itself, and notes that in the file's `refusals`. */
async function staleEdits(limit: number, lookup: Lookup): Promise<Row[]> {
  const { records } = await get<{ records: Shown[] }>("/v1/records/files", {
    where: JSON.stringify({ refusals: { ne: null } }),
    order: "-updated_at",
    fields: "refusals",
    limit,
  });
  const rows = await Promise.all(
    records.map(({ record, epoch, fields }) => {
      const version = fields.refusals?.version;
      return lookup(`${record} ${version}`, () => rowAt(record, { epoch, field: "refusals", version }));
    }),
  );
  return rows.filter((row) => row !== undefined);
}

/** The newest few, without the repeats of an agent that keeps trying. */
function newest(rows: Row[], most: number): Row[] {
  const seen = new Set<string>();
  const isNew = ({ author, record, field, outcome }: Row) =>
    seen.size < seen.add(JSON.stringify([author, record, field, outcome])).size;
  return rows
    .filter(({ outcome }) => outcome !== "ABORTED")
    .sort((one, other) => other.at.localeCompare(one.at))
    .filter(isNew)
    .slice(0, most);
}

async function explain(row: Row, lookup: Lookup): Promise<Refused> {
  if (row.outcome === "APPLIED") {
    return { row, reason: row.redacted ? "the file had changed" : `“${display(row.value)}”` };
  }
  const standing = await lookup(row.digest, () => standingOf(row));
  return { row, reason: causeOf(row, standing).replace(/apikey:[^\s;,]+/g, shortName) };
}

/** What goes between "could not" and the record's id. */
function attemptOf({ op, field }: Row): string {
  const verb = VERBS.get(op) ?? op.replace("_", "-");
  return field ? `${verb} ${field} of` : verb;
}

function Item({ row, reason, isProject }: Refused & { isProject?: boolean }): JSX.Element {
  const isFile = isProject && classOf(row.record) === "files";
  const isEdit = isFile && (row.outcome === "APPLIED" || row.op === "claim");
  return (
    <li>
      <p>
        <b>
          <Name identity={row.author} />
        </b>{" "}
        could not {isEdit ? "edit" : attemptOf(row)}{" "}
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

interface Props {
  className: string;
  /** Adds the refusals over the project's files. */
  isProject?: boolean;
  most: number;
  pulse: number;
}

export function Refusals({ className, isProject, most, pulse }: Props): JSX.Element {
  const known = useRef(new Map<string, Row | undefined>());
  const classes = isProject ? [className, "files"] : [className];
  const loaded = useLoad(
    classes.join(),
    async () => {
      const kept = new Map<string, Row | undefined>();
      const lookup = remembering(known.current, kept);
      const [edits, ...pages] = await Promise.all([
        isProject ? staleEdits(2 * most, lookup) : [],
        ...classes.map((name) =>
          gather<Row>(`/v1/history/${name}`, "rows", { outcome: "refused" }, ABORTED_ROWS + most),
        ),
      ]);
      const rows = newest([...edits, ...pages.flatMap((page) => page.items)], most);
      const refusals = await Promise.all(rows.map((row) => explain(row, lookup)));
      known.current = kept;
      return refusals;
    },
    pulse,
  );
  return (
    <Card
      title="Latest refusals"
      aside={<a href={href(["contention", isProject ? "files" : className])}>Contention</a>}
    >
      <Await loaded={loaded}>
        {(refusals) =>
          refusals.length ? (
            <ul class="board-list">
              {refusals.map((refused) => (
                <Item key={refused.row.digest} {...refused} isProject={isProject} />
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
