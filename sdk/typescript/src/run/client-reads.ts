// Turns what an agent read through a client into premises, and checks premises by reading again.

import { NotFound } from "../errors.js";
import { splitRecord } from "../paths.js";
import { keyOf, type ReadLog } from "../read-log.js";
import { ignoring } from "../refusals.js";
import type { Premise } from "../types.js";
import type { RunContext } from "./context.js";
import { Outline } from "./outline.js";

export type RecordPremise = Premise & { record: string };

/** Those from listings come last, and fields marked `infer: false` are left out. */
export async function premisesOf(log: ReadLog, { client, signal }: RunContext): Promise<RecordPremise[]> {
  const outlines = new Map<string, Outline | undefined>();
  // A class that does not exist has no outline, and nothing to rest on.
  const outlineOf = async (record: string) => {
    const [cls] = splitRecord(record);
    if (!outlines.has(cls)) outlines.set(cls, await Outline.of(client, cls, signal).catch(ignoring(NotFound)));
    return outlines.get(cls);
  };

  const shown = new Map(log.seen);
  for (const record of log.missing) {
    for (const field of Object.keys((await (await outlineOf(record))?.unwrittenFields(signal)) ?? {})) {
      const unwritten = { record, field, version: 0 };
      if (!shown.has(keyOf(unwritten))) shown.set(keyOf(unwritten), unwritten);
    }
  }
  const premises: RecordPremise[] = [];
  for (const seen of [...shown.values()].sort((a, b) => Number(a.listed ?? 0) - Number(b.listed ?? 0))) {
    const spec = (await outlineOf(seen.record))?.field(seen.field);
    if (!spec || spec.infer === false) continue;
    const { record, field, version, epoch } = log.afterOwnWrites(seen, spec.mode === "append");
    premises.push({ record, field, version, epoch: version ? epoch : undefined });
  }
  return premises;
}

/** Reads each record that the premises name, and gives the first premise that no longer holds. */
export async function firstMoved(premises: RecordPremise[], context: RunContext): Promise<RecordPremise | undefined> {
  const byRecord = new Map<string, RecordPremise[]>();
  for (const premise of premises) byRecord.set(premise.record, [...(byRecord.get(premise.record) ?? []), premise]);
  for (const [record, own] of byRecord) {
    const options = { fields: own.map(({ field }) => field), signal: context.signal };
    const latest = await context.client.getRecord(record, options).catch(ignoring(NotFound));
    const moved = own.find(
      ({ field, version, epoch }) =>
        (latest?.fields[field]?.version ?? 0) !== version || (epoch !== undefined && epoch !== latest?.epoch),
    );
    if (moved) return moved;
  }
  return undefined;
}
