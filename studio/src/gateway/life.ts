// Finding one life of a record, and the rows in it that an address names.

import type { Route } from "../ui/route";
import { type Query, get, getIfShown, isRefusal, pathOf, recordPath } from "./api";
import { contestedField } from "./causes";
import type { Row, Rows, Shown, View } from "./types";
import { isWrite } from "./versions";

export const TIMELINE_ROWS = 60;
/** Requests and redactions are applied rows of a field too, so the last write may be a few rows back. */
const ROWS_PER_LOOK = 5;
const MOST_LOOKS = 10;

export interface Life {
  record: string;
  /** Absent if nothing that the user may read tells it. */
  epoch?: string;
  /** Absent if no write has created the record. */
  shown?: Shown;
  /** Whether this is an archive. */
  ended: boolean;
  /** The epoch of the record that has the id now. */
  successor?: string;
  checkpoints: Row[];
}

/** Without an `epoch`, the present life or else the newest archive. */
export async function findLife(record: string, epoch?: string): Promise<Life> {
  const view = await getIfShown<View>(`/v1/views/${pathOf(record)}`, { include: "checkpoints" });
  const present = view?.record.epoch;
  if (view && (!epoch || epoch === present))
    return { record, epoch: present, shown: view.record, ended: false, checkpoints: view.checkpoints ?? [] };
  // A record that has only refusals or requests has rows, but no view.
  const begun = view || epoch ? null : await getIfShown<Rows>(`${recordPath(record)}/history`, { limit: 1 });
  const archive = begun
    ? null
    : await getIfShown<{ snapshot: Shown }>(`/v1/archive/${pathOf(record)}`, { epoch, limit: 1 });
  const shown = archive?.snapshot;
  epoch ??= shown?.epoch ?? begun?.rows[0]?.epoch;
  return { record, epoch, shown, ended: Boolean(shown), successor: present, checkpoints: [] };
}

/** The epoch of the life that has a cited row, if the address names one and that life is kept. */
export async function citedEpoch(record: string, { seq, digest }: Route["query"]): Promise<string | undefined> {
  return digest && positive(seq) ? (await rowAt(record, { from: seq, digest }))?.epoch : undefined;
}

export function historyOf({ record, epoch }: Pick<Life, "record" | "epoch">, query: Query): Promise<Rows> {
  return get<Rows>(`${recordPath(record)}/history`, { epoch, ...query });
}

/** The newest row that the user may see, at or before the one that `start` names. */
export async function rowAt(record: string, start: Query): Promise<Row | undefined> {
  return (await getIfShown<Rows>(`${recordPath(record)}/history`, { ...start, limit: 1 }))?.rows[0];
}

/** The field's last write before the row. */
export async function writeBefore(row: Row, field: string): Promise<Row | undefined> {
  let start: Query | null = row.seq > 1 ? { from: row.seq - 1 } : null;
  for (let looks = 0; start && looks < MOST_LOOKS; looks++) {
    const { rows, next }: Rows = await historyOf(row, { field, outcome: "APPLIED", limit: ROWS_PER_LOOK, ...start });
    if (rows.some(isWrite)) return rows.find(isWrite);
    start = next ? { cursor: next } : null;
  }
}

/** A version or a seq from an address, or null if the text is neither. */
export function positive(text = ""): number | null {
  return /^[1-9]\d*$/.test(text) && Number.isSafeInteger(Number(text)) ? Number(text) : null;
}

/** The row that the address names, or a sentence on why it cannot be shown. */
async function namedRow(
  life: Life,
  { seq, field, version, digest }: Route["query"],
): Promise<Row | string | undefined> {
  if (!seq && !(field && version)) return;
  if (!positive(seq || version))
    return `“${seq || version}” is not ${seq ? "a row's number" : "a written version"}: those are whole numbers from 1.`;
  try {
    const [row] = (await historyOf(life, { limit: 1, ...(seq ? { from: seq } : { field, version }) })).rows;
    if (!row || (seq && row.seq !== Number(seq))) return `This record has no row ${seq} that you may read.`;
    return digest && digest !== row.digest
      ? "The cited row was in an earlier life of this record, of which no archive is kept."
      : row;
  } catch (error) {
    if (isRefusal(error, 400, 403, 404)) return `That row cannot be opened: ${error.message}.`;
    throw error;
  }
}

export interface Stretch extends Rows {
  /** The newest row that the user may read, whether or not it is among `rows`. */
  last?: Row;
  selected?: Row;
  /** What `causeOf` takes for the selected row. */
  standing?: Row;
  /** Why no row is selected, though the address names one. */
  problem?: string;
}

/** The page of rows that the address names. It gives way to one around the selected row, if that is not on it. */
export async function findStretch(life: Life, query: Route["query"]): Promise<Stretch> {
  const { cursor } = query;
  const from = cursor ? null : positive(query.from);
  const pageFrom = (start: Query) => historyOf(life, { limit: TIMELINE_ROWS, ...start });
  const [asked, newest, named] = await Promise.all([
    pageFrom({ cursor, from }),
    cursor || from ? historyOf(life, { limit: 1 }) : null,
    namedRow(life, query),
  ]);
  const last = (newest ?? asked).rows[0];
  if (typeof named !== "object") return { ...asked, last, problem: named };

  let page = asked;
  // Large values can end a page before it reaches the row.
  for (const ahead of [TIMELINE_ROWS / 2, 0]) {
    if (!page.rows.some((row) => row.seq === named.seq)) page = await pageFrom({ from: named.seq + ahead });
  }
  return { ...page, last, selected: named, standing: await standingOf(named) };
}

/** What `causeOf` takes as `standing`. */
export async function standingOf(row: Row): Promise<Row | undefined> {
  const field = contestedField(row);
  return field ? writeBefore(row, field).catch(unlessUnreadable) : undefined;
}

/** A refused write may name a field that does not exist, or that the user may not read. */
function unlessUnreadable(error: unknown): undefined {
  if (!isRefusal(error, 400, 403, 404)) throw error;
}
