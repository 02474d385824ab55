// The latest refusals, each with its reason.

import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { type Query, classOf, gather, idOf } from "../gateway/api";
import { causeOf } from "../gateway/causes";
import { display } from "../gateway/json";
import { standingOf } from "../gateway/life";
import { useLoad } from "../gateway/loading";
import type { Row } from "../gateway/types";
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

/** The newest few, without the repeats of an agent that keeps trying. */
function newest(rows: Row[], most: number): Row[] {
  const seen = new Set<string>();
  const isNew = ({ author, record, field, outcome }: Row) =>
    seen.size < seen.add(JSON.stringify([author, record, field, outcome])).size;
  return rows
    .filter(({ op, outcome }) => (outcome === "APPLIED" ? op === "append" : outcome !== "ABORTED"))
    .sort((one, other) => other.at.localeCompare(one.at))
    .filter(isNew)
    .slice(0, most);
}

async function reasonFor(row: Row): Promise<string> {
  if (row.outcome === "APPLIED") return row.redacted ? "the file had changed" : `“${display(row.value)}”`;
  return causeOf(row, await standingOf(row)).replace(/apikey:[^\s;,]+/g, shortName);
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
  // Kept from one load to the next, so that only a new refusal costs a call.
  const known = useRef<Refused[]>([]);
  const load = async (signal: AbortSignal) => {
    const history = async (name: string, query: Query) =>
      (await gather<Row>(`/v1/history/${name}`, "rows", query, ABORTED_ROWS + most, { signal })).items;
    const lists = [history(className, { outcome: "refused" })];
    // The guard refuses an edit of a changed file itself, and notes that in the file's `refusals`.
    if (isProject)
      lists.push(history("files", { outcome: "refused" }), history("files", { outcome: "APPLIED", field: "refusals" }));
    const explain = async (row: Row) =>
      known.current.find((old) => old.row.digest === row.digest && old.row.redacted === row.redacted) ?? {
        row,
        reason: await reasonFor(row),
      };
    known.current = await Promise.all(newest((await Promise.all(lists)).flat(), most).map(explain));
    return known.current;
  };
  const loaded = useLoad(`${className} ${isProject}`, load, pulse);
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
