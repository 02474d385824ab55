// What a reviewer sees, fixed at one moment, and the writes that rest on exactly that.

import { classOf, get, getIfShown, pathOf, write } from "./api";
import type { Class, Field, Row, Shown, View } from "./types";

const ATTEMPTS = 5;

export interface Snapshot {
  name: string;
  definition: Class;
  /** Null if only requests have been made so far. */
  view: View | null;
  /** Each source, at the digest that the basis names. */
  sources: Map<string, Shown>;
  asked?: { state: string; request: Row; answer: Row | null };
}

export function readView(name: string): Promise<View | null> {
  return getIfShown<View>(`/v1/views/${pathOf(name)}`);
}

export function basisText(view: View | null): string {
  return JSON.stringify(view?.basis ?? []);
}

export async function takeSnapshot(name: string, request?: string): Promise<Snapshot> {
  const definition = await get<Class>(`/v1/classes/${encodeURIComponent(classOf(name))}`);
  const asked = request
    ? await get<Snapshot["asked"]>(`/v1/records/${pathOf(name)}/requests/${encodeURIComponent(request)}`)
    : undefined;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const view = asked ? await readView(name) : await get<View>(`/v1/views/${pathOf(name)}`);
    const others = view?.basis.filter(({ record }) => record !== name) ?? [];
    const shown = await Promise.all(others.map(({ record }) => getIfShown<Shown>(`/v1/records/${pathOf(record)}`)));
    if (others.every(({ digest }, index) => shown[index]?.digest === digest)) {
      return {
        name,
        definition,
        view,
        asked,
        sources: new Map((shown as Shown[]).map((source) => [source.record, source])),
      };
    }
  }
  throw new Error("Its sources change faster than they can be read together.");
}

export interface Difference {
  record: string;
  field: string;
  before?: Field;
  after: Field;
}

export function differences(seen: Snapshot, now: Snapshot): Difference[] {
  const records = (snapshot: Snapshot) =>
    new Map([...(snapshot.view ? [[snapshot.name, snapshot.view.record] as const] : []), ...snapshot.sources]);
  const earlier = records(seen);
  return [...records(now)].flatMap(([record, { fields, epoch }]) =>
    Object.entries(fields)
      .map(([field, after]) => ({ record, field, after, before: earlier.get(record)?.fields[field] }))
      .filter(
        ({ before, after }) =>
          (before?.version ?? 0) !== after.version || (after.version > 0 && earlier.get(record)?.epoch !== epoch),
      ),
  );
}

export interface Decision {
  field: string;
  value: unknown;
  evidence?: string;
  to?: string;
  expires_seconds?: number;
}

/** The basis and, where that cannot speak for a record that does not exist yet, premises that it is unwritten. */
function grounds({ view, definition }: Snapshot, field: string, readable: string[]): object {
  const spec = definition.fields[field];
  const others = readable.filter((name) => name !== field && definition.fields[name]?.mode !== "task");
  const names = spec?.depends_on ?? (!view ? readable : spec?.premises === "required" ? others : []);
  return {
    basis: view?.basis,
    epoch: view?.record.epoch,
    based_on: names.map((name) => ({ field: name, version: view?.record.fields[name]?.version ?? 0 })),
  };
}

export function decide(snapshot: Snapshot, readable: string[], { field, ...members }: Decision): Promise<unknown> {
  const mode = snapshot.definition.fields[field]?.mode;
  const body = {
    ...members,
    ...grounds(snapshot, field, readable),
    answers: snapshot.asked?.request.seq,
    expected_version:
      mode === "versioned" || mode === "authority" ? (snapshot.view?.record.fields[field]?.version ?? 0) : undefined,
  };
  const path = `/v1/records/${pathOf(snapshot.name)}/fields/${encodeURIComponent(field)}`;
  return mode === "authority"
    ? write("POST", `${path}/grant`, body)
    : write(mode === "append" ? "POST" : "PUT", path, body);
}

export function decline(snapshot: Snapshot, readable: string[], request: Row, evidence?: string): Promise<unknown> {
  return write("POST", `/v1/records/${pathOf(snapshot.name)}/requests/${request.seq}/decline`, {
    evidence,
    ...grounds(snapshot, request.field ?? "", readable),
  });
}
