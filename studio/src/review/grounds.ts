// What a request rested on when it was made, and how each of those things stands now.

import { get, getIfShown, isRefusal, pathOf, recordPath } from "../gateway/api";
import { rowAt } from "../gateway/life";
import type { Citation, Field, Premise, Row, Shown, Source, View } from "../gateway/types";

export interface RequestRow extends Row {
  basis?: Citation[];
}

export interface Ground {
  kind: "premise" | "inferred premise" | "fence" | "citation" | "basis";
  record: string;
  state: Source["state"];
  epoch?: string;
  field?: string;
  /** The version of `field` that the asker named. */
  version?: number;
  /** The row that the asker named, if it was cited or has been replaced. */
  then?: Row;
  now?: Field;
}

/** A record, or why it cannot be shown. */
type Found = Shown | "missing" | "hidden";

async function find(record: string): Promise<Found> {
  try {
    return await get<Shown>(recordPath(record));
  } catch (error) {
    if (!isRefusal(error, 403, 404, 410)) throw error;
    return error.status === 403 ? "hidden" : "missing";
  }
}

async function judgePremise(premise: Premise, record: string, found: Found): Promise<Ground> {
  const { field, version, epoch } = premise;
  const kind = premise.kind === "fence" ? "fence" : premise.inferred ? "inferred premise" : "premise";
  const named = { kind, record, field, version, epoch } as const;
  if (found === "missing" && version === 0) return { ...named, state: "current" };
  if (typeof found === "string") return { ...named, state: found };
  if (epoch && epoch !== found.epoch) return { ...named, state: "missing" };
  const now = found.fields[field];
  if (!now) return { ...named, state: "hidden" };
  const state = now.version === version ? "current" : "stale";
  const then = state === "stale" && version > 0 ? await rowAt(record, { field, version }) : undefined;
  return { ...named, state, epoch: found.epoch, then, now };
}

async function isCurrentCheckpoint({ record, digest }: Row): Promise<boolean> {
  const view = await getIfShown<View>(`/v1/views/${pathOf(record)}`, { include: "checkpoints" });
  return Boolean(view?.checkpoints?.some((row) => row.digest === digest));
}

async function judgeCitation({ record, digest }: Citation, seq: number, at: string, found: Found): Promise<Ground> {
  const named = { kind: "citation", record } as const;
  if (found === "hidden") return { ...named, state: found };
  // A request can be cited before its record exists, so the history is asked even then.
  const then = await rowAt(record, { from: seq });
  if (then?.digest !== digest) {
    const hasEnded = found === "missing" || Date.parse(found.created_at) > Date.parse(at);
    if (!hasEnded) return { ...named, state: "hidden" };
    const archived = await rowAt(record, { from: seq, digest });
    return {
      ...named,
      state: "missing",
      ...(archived?.digest === digest && { epoch: archived.epoch, then: archived }),
    };
  }
  const { epoch, field, version, op } = then;
  const now = found !== "missing" && field && version && op !== "append" ? found.fields[field] : undefined;
  const holds = op === "checkpoint" ? await isCurrentCheckpoint(then) : !now || now.version === version;
  return { ...named, state: holds ? "current" : "stale", epoch, field, version, then, now };
}

function judgeBasis({ record, digest }: Citation, found: Found): Ground {
  if (typeof found === "string") return { kind: "basis", record, state: found };
  return { kind: "basis", record, epoch: found.epoch, state: found.digest === digest ? "current" : "stale" };
}

/** `known` has the records that are on screen, which are judged as shown. The request's own is absent until it exists. */
export function readGrounds(request: RequestRow, known: Shown[]): Promise<Ground[]> {
  const records = new Map<string, Found | Promise<Found>>([[request.record, "missing"]]);
  for (const shown of known) records.set(shown.record, shown);
  const findOnce = async (record: string) => {
    const found = records.get(record) ?? find(record);
    records.set(record, found);
    return found;
  };
  const { based_on = [], cites = [], cited_seqs = [], basis = [], at } = request;
  return Promise.all([
    ...based_on.map(async (premise) => {
      const record = premise.record ?? request.record;
      return judgePremise(premise, record, await findOnce(record));
    }),
    ...cites.flatMap((cited, index) =>
      cited.store
        ? []
        : findOnce(cited.record).then((found) => judgeCitation(cited, cited_seqs[index] ?? 1, at, found)),
    ),
    ...basis.map(async (seen) => judgeBasis(seen, await findOnce(seen.record))),
  ]);
}

/**
 * The fields that the asker named, at the versions shown, for the answer to rest on too. Inferred premises and tasks are
 * left out: they move as the asker goes on working, and a grant would lapse for nothing.
 */
export function carriedPremises(grounds: Ground[]): (Premise & { record: string })[] {
  return grounds.flatMap(({ kind, record, epoch, field, version, state, now }) => {
    const isShown = now ? now.mode !== "task" : state === "current" && version === 0;
    if (!field || !isShown || (kind !== "premise" && kind !== "citation")) return [];
    return { record, field, version: now?.version ?? 0, epoch: now && epoch };
  });
}
