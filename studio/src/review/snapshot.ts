// What a reviewer sees, fixed at one moment, and how it differs from another moment.

import { classOf, classPath, get, getIfShown, isRefusal, pathOf, recordPath } from "../gateway/api";
import { rowAt } from "../gateway/life";
import type { Class, Field, Row, Rows, Shown, View } from "../gateway/types";
import { type Ground, type RequestRow, carriedPremises, readGrounds } from "./grounds";

const ATTEMPTS = 5;

export interface Asked {
  state: string;
  request: RequestRow;
  answer: Row | null;
}

export interface Snapshot {
  name: string;
  epoch: string;
  definition: Class;
  /** Null if only requests have been made so far. */
  view: View | null;
  /** Each source, at the digest that the basis names. */
  sources: Map<string, Shown>;
  asked?: Asked;
  /** What the request rests on. */
  grounds: Ground[];
}

/** Stands for a life of a record that is over. */
export interface Ended {
  ended: true;
  epoch: string;
  archived: boolean;
  request?: Row;
}

export interface Address {
  name: string;
  request?: string | number;
  epoch?: string;
}

export function readView(name: string): Promise<View | null> {
  return getIfShown<View>(`/v1/views/${pathOf(name)}`);
}

function readRequest(name: string, seq: string | number): Promise<Asked> {
  return get<Asked>(`${recordPath(name)}/requests/${encodeURIComponent(seq)}`);
}

/** A record that no write has created has nothing else to review. */
async function lastRequestOf(name: string): Promise<number> {
  const { rows } = await get<Rows>(`${recordPath(name)}/history`, { outcome: "APPLIED" });
  const request = rows.find(({ op }) => op === "request");
  if (!request) throw new Error("No write has created this record, and nobody has asked for a value in it.");
  return request.seq;
}

async function readEnded({ name, request }: Address, epoch: string): Promise<Ended> {
  const archived = Boolean(await getIfShown(`/v1/archive/${pathOf(name)}`, { epoch, limit: 1 }));
  const row = archived && request ? await rowAt(name, { epoch, from: request }) : undefined;
  const isRequest = row?.op === "request" && row.seq === Number(request);
  return { ended: true, epoch, archived, request: isRequest ? row : undefined };
}

async function isOver(name: string, epoch: string): Promise<boolean> {
  const live = await getIfShown<Rows>(`${recordPath(name)}/history`, { limit: 1 });
  return !live || live.rows.some((row) => row.epoch !== epoch);
}

async function readLive({ name, request }: Address): Promise<Snapshot> {
  const definition = await get<Class>(classPath(classOf(name)));
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const view = await readView(name);
    const seq = request || (view ? undefined : await lastRequestOf(name));
    const asked = seq ? await readRequest(name, seq) : undefined;
    const epoch = asked?.request.epoch ?? view?.record.epoch ?? "";
    if (view && view.record.epoch !== epoch) continue;
    const others = view?.basis.filter(({ record }) => record !== name) ?? [];
    const read = await Promise.all(others.map(({ record }) => getIfShown<Shown>(recordPath(record))));
    if (others.some(({ digest }, index) => read[index]?.digest !== digest)) continue;
    const shown = read as Shown[];
    const grounds = asked ? await readGrounds(asked.request, view ? [view.record, ...shown] : []) : [];
    const sources = new Map(shown.map((source) => [source.record, source]));
    return { name, epoch, definition, view, asked, sources, grounds };
  }
  throw new Error("Its sources change faster than they can be read together.");
}

/** Requests are numbered afresh in each life of a record, so an address with an epoch opens no other life. */
export async function takeSnapshot(address: Address): Promise<Snapshot | Ended> {
  const { name, epoch } = address;
  try {
    const snapshot = await readLive(address);
    return epoch && epoch !== snapshot.epoch ? await readEnded(address, epoch) : snapshot;
  } catch (error) {
    if (epoch && isRefusal(error, 403, 404) && (await isOver(name, epoch))) return readEnded(address, epoch);
    throw error;
  }
}

export function addressOf({ name, epoch, asked }: Snapshot): Address {
  return { name, epoch, request: asked?.request.seq };
}

/** Whether a decision on the snapshot would be refused by now. It reads much less than a new snapshot would. */
export async function hasMoved({ name, epoch, view, asked, grounds }: Snapshot): Promise<boolean> {
  const basis = (of: View | null) => JSON.stringify(of?.basis ?? []);
  if (basis(await readView(name)) !== basis(view)) return true;
  if (!asked || asked.answer) return false;
  const again = await getIfShown<Asked>(`${recordPath(name)}/requests/${asked.request.seq}`);
  if (again?.request.epoch !== epoch || again.answer) return true;
  const elsewhere = carriedPremises(grounds).filter(({ record }) => record !== name);
  const moves = [...Map.groupBy(elsewhere, ({ record }) => record)].map(async ([record, premises]) => {
    const fields = premises.map(({ field }) => field).join();
    const now = await getIfShown<Shown>(recordPath(record), { fields });
    return premises.some(({ field, version }) => (now?.fields[field]?.version ?? 0) !== version);
  });
  return (await Promise.all(moves)).includes(true);
}

export interface Difference {
  record: string;
  field: string;
  before?: Field;
  /** Absent if the record is gone, or no longer a source. */
  after?: Field;
}

function fieldsOn({ view, sources, grounds }: Snapshot): Map<string, { record: string; field: string; shown: Field }> {
  const records = [...(view ? [view.record] : []), ...sources.values()];
  const all = [
    ...records.flatMap(({ record, fields }) =>
      Object.entries(fields).map(([field, shown]) => ({ record, field, shown })),
    ),
    ...grounds.flatMap(({ record, field, now }) => (field && now ? { record, field, shown: now } : [])),
  ];
  return new Map(all.map((each) => [`${each.record} ${each.field}`, each]));
}

/** A version number never stands for two values, even across lives, so versions alone are compared. */
export function differences(seen: Snapshot, now: Snapshot): Difference[] {
  const [earlier, later] = [fieldsOn(seen), fieldsOn(now)];
  return [...new Map([...earlier, ...later])]
    .map(([key, { record, field }]) => ({
      record,
      field,
      before: earlier.get(key)?.shown,
      after: later.get(key)?.shown,
    }))
    .filter(({ before, after }) => (before?.version ?? 0) !== (after?.version ?? 0));
}
