// What `decide` is given.

import { StalePremise } from "../errors.js";
import { splitRecord } from "../paths.js";
import type { Field, Json, Source } from "../types.js";
import type { Cancellation, Cancelled } from "./cancellation.js";
import type { Claim } from "./claim.js";
import type { Reading } from "./reading.js";

/** Fields by name. The values are private, so that neither a log line nor a prompt can show one unnoticed. */
abstract class Fields implements Iterable<[string, Field]> {
  readonly #fields: ReadonlyMap<string, Field>;
  readonly #lookedAt: Set<string>;

  constructor(fields: ReadonlyMap<string, Field>, lookedAt: Set<string>) {
    this.#fields = fields;
    this.#lookedAt = lookedAt;
  }

  /** Makes each field that it gives a premise. */
  *[Symbol.iterator](): Iterator<[string, Field]> {
    for (const [name, field] of this.#fields) {
      this.#lookedAt.add(name);
      yield [name, withValue(field)];
    }
  }

  /** Makes every field a premise. */
  toJSON(): Record<string, Field> {
    return Object.fromEntries(this);
  }

  protected lookUp(name: string): Field | undefined {
    this.#lookedAt.add(name);
    const field = this.#fields.get(name);
    return field && withValue(field);
  }
}

function withValue(field: Field): Field {
  if (field.mode !== "append") return { ...field };
  const { entries = [] } = field;
  return { ...field, entries, value: entries.map((entry) => entry.value) };
}

/** Counting or listing the changes also shows that the other fields have none, so the writes rest on those too. */
export class Changes extends Fields {
  readonly #reading: Reading;

  constructor(changed: ReadonlyMap<string, Field>, reading: Reading) {
    super(changed, reading.lookedAt);
    this.#reading = reading;
  }

  /** Makes the field a premise, even if it is unchanged. */
  get(name: string): Field | undefined {
    return this.lookUp(name);
  }

  has(name: string): boolean {
    return this.get(name) !== undefined;
  }

  get size(): number {
    return [...this].length;
  }

  override [Symbol.iterator](): Iterator<[string, Field]> {
    this.#reading.lookAtInputs();
    return super[Symbol.iterator]();
  }
}

/** The fields that the agent may read. Each that it looks at becomes a premise of its writes. */
export class AgentRecord extends Fields {
  /** `CLASS/ID`. */
  readonly name: string;
  readonly id: string;
  readonly #reading: Reading;
  readonly #claim: Claim | undefined;
  readonly #cancellation: Cancellation;

  constructor(reading: Reading, claim: Claim | undefined, cancellation: Cancellation) {
    super(reading.fields, reading.lookedAt);
    this.name = reading.record;
    this.id = splitRecord(reading.record)[1];
    this.#reading = reading;
    this.#claim = claim;
    this.#cancellation = cancellation;
  }

  /** The `value` of an append field is the list of its entries' values. Throws if the agent may not read the field. */
  get(name: string): Field {
    const field = this.lookUp(name);
    if (!field) throw new RangeError(`${this.name} has no field "${name}" that this agent may read`);
    return field;
  }

  /** Whether the agent may read the field. That says nothing of its value, so it is no premise. */
  has(name: string): boolean {
    return this.#reading.fields.has(name);
  }

  /** Why further work is wasted, if it is. */
  get cancelled(): Cancelled | undefined {
    return this.#cancellation.check();
  }

  /** Aborts when `cancelled` is set. Pass it to a model's call, and let the rejection end `decide`. */
  get signal(): AbortSignal {
    this.#cancellation.check();
    return this.#cancellation.signal;
  }

  /**
   * The document that the role had last saved when the record was read. If the agent does not look at `changes` too,
   * and the record has changed since, it decides again with no checkpoint.
   */
  get checkpoint(): Json | undefined {
    return this.#reading.notes.document();
  }

  /** The fields written since the checkpoint's read, with only their newer entries; without one, all written. */
  get changes(): Changes {
    const changed = this.#reading.notes.changes();
    if (this.#claim) changed.delete(this.#claim.field);
    return new Changes(changed, this.#reading);
  }

  /** The records that the current values cite, with their states. Looking gives every write the view's basis. */
  sources(): Promise<Source[]> {
    return this.#reading.sources();
  }

  /** Saves at once, under the claim's fence. Throws a Conflict if the task is lost; let that end `decide`. */
  async saveCheckpoint(document: Json): Promise<void> {
    const [reading, claim] = [this.#reading, this.#claim];
    const { client, role } = reading.context;
    this.#cancellation.throwIfDropped();
    // Notes that are built on outdated ones are no newer than those.
    const record_version = (await reading.outdatedCheckpoint(claim?.field)) ?? reading.version;
    try {
      const guards = { based_on: claim && [claim.fence], epoch: reading.epoch };
      await client.checkpoint(this.name, document, { role, record_version, ...guards });
    } catch (error) {
      if (claim && error instanceof StalePremise) claim.ended = true;
      throw error;
    }
  }
}
