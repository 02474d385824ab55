// Looks at a queue without claiming: what is on offer, and what is about to be.

import { NotFound, ScopeDenied } from "../errors.js";
import { ignoring } from "../refusals.js";
import type { Field, Json, Need } from "../types.js";
import type { RunContext } from "./context.js";

const ON_OFFER = ["free", "lapsed"];
const UNDER_WAY = ["done", "held", "blocked"];
// A task that is put off for longer is left for a later run, unless it is backing off.
const SOON_SECONDS = 60;

export interface Queue {
  cls: string;
  task: string;
  where?: Json;
}

/** Its methods throw ScopeDenied if the caller may not read the task. */
export class Backlog {
  constructor(
    private readonly context: RunContext,
    private readonly queue: Queue,
  ) {}

  /** Records and their tasks. */
  onOffer(): AsyncGenerator<[string, Field]> {
    return this.#inStates(ON_OFFER);
  }

  /** Whether a task is on offer, or will be once a short delay is over or others finish what they hold. */
  async hasWork(isIgnored: (record: string) => boolean): Promise<boolean> {
    const known = new Map<string, Field[]>();
    const stuck = new Set<string>();
    // One listing for all states, so that a task which changes its state meanwhile is not missed.
    for await (const [record, task] of this.#inStates([...ON_OFFER, "delayed", "blocked"])) {
      if (isIgnored(record)) continue;
      if (this.#isDueSoon(task) && (await this.#areUnderWay(task.blocked_by ?? [], known, stuck))) return true;
      stuck.add(record);
    }
    return false;
  }

  async #areUnderWay(needs: Need[], known: Map<string, Field[]>, stuck: Set<string>): Promise<boolean> {
    const left = [...needs];
    const seen = new Set<string>();
    for (let need = left.pop(); need; need = left.pop()) {
      if (need.state !== "open" || stuck.has(need.record)) return false;
      if (seen.has(need.record)) continue;
      seen.add(need.record);
      const tasks = known.get(need.record) ?? (await this.#tasksOf(need.record));
      known.set(need.record, tasks);
      if (!tasks.length || tasks.some(({ state = "" }) => !UNDER_WAY.includes(state))) return false;
      left.push(...tasks.flatMap((task) => task.blocked_by ?? []));
    }
    return true;
  }

  async *#inStates(states: string[]): AsyncGenerator<[string, Field]> {
    const { cls, task, where } = this.queue;
    const options = { where: { [task]: { in: states }, ...where }, fields: [task], signal: this.context.signal };
    for await (const { record, fields } of this.context.client.listRecords(cls, options)) {
      const field = fields[task];
      if (field?.state && states.includes(field.state)) yield [record, field];
    }
  }

  #isDueSoon({ available_at, attempts }: Field): boolean {
    if (!available_at) return true;
    const backoff = attempts ? this.context.outline.longestBackoffSeconds(this.queue.task) : 0;
    return (Date.parse(available_at) - Date.now()) / 1000 <= SOON_SECONDS + backoff;
  }

  /** A need is met by its task of the same name or, if it has none, by all its tasks. */
  async #tasksOf(need: string): Promise<Field[]> {
    const { client, signal } = this.context;
    const { fields = {} } = (await client.getRecord(need, { signal }).catch(ignoring(NotFound, ScopeDenied))) ?? {};
    const namesake = fields[this.queue.task];
    return namesake?.mode === "task" ? [namesake] : Object.values(fields).filter(({ mode }) => mode === "task");
  }
}
