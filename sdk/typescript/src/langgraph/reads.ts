// The versions of items that one run has seen, and which of its tasks saw them.

import { isDeepStrictEqual } from "node:util";

import type { RunnableConfig } from "@langchain/core/runnables";

/** Limit on the items whose versions are remembered for one run. The oldest reads are forgotten first. */
const REMEMBERED_READS = 100_000;

/** A task's place in its run: for each graph around it, outermost first, the step's checkpoint id and the branch. */
export type Place = { step: string; branch?: string }[];

interface Read {
  place: Place;
  version: number;
  /** Whether a put that rested on this read was refused. */
  refused?: boolean;
}

export function placeOf(config?: RunnableConfig): Place {
  const branches: string[] = (config?.configurable?.checkpoint_ns ?? "").split("|");
  return Object.entries<string>(config?.configurable?.checkpoint_map ?? {})
    .map(([ns, step]) => ({ step, depth: ns ? ns.split("|").length : 0 }))
    .filter(({ depth }) => depth < branches.length)
    .sort((a, b) => a.depth - b.depth)
    .map(({ step, depth }) => ({ step, branch: branches[depth] }));
}

export class Reads {
  /** The oldest comes first, among the records and among the reads of each. */
  readonly #byRecord = new Map<string, Read[]>();

  /** The read that a put rests on: the last by this task or one before it, or else the last by any. */
  basis(record: string, place: Place): Read | undefined {
    const reads = this.#byRecord.get(record) ?? [];
    return reads.filter((read) => !areParallel(read.place, place)).at(-1) ?? reads.at(-1);
  }

  note(record: string, place: Place, version: number): void {
    const others = (this.#byRecord.get(record) ?? []).filter((read) => !isDeepStrictEqual(read.place, place));
    const earlier = others.filter((read) => read.place[0]?.step !== place[0]?.step);
    const current = others.filter((read) => read.place[0]?.step === place[0]?.step);
    this.#byRecord.delete(record);
    this.#byRecord.set(record, [...earlier.slice(-1), ...current, { place, version }]);
    if (this.#byRecord.size > REMEMBERED_READS) this.#byRecord.delete(this.#byRecord.keys().next().value!);
  }

  /** For a search, which may return an item by chance. It replaces an earlier read only after a refusal. */
  noteFound(record: string, place: Place, version: number): void {
    const read = this.basis(record, place);
    if (!read || read.refused || areParallel(read.place, place)) this.note(record, place, version);
  }
}

function areParallel(a: Place, b: Place): boolean {
  return a.some(({ step, branch }, depth) => step === b[depth]?.step && branch !== b[depth]?.branch);
}
