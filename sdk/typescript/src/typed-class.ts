// A class whose values are typed and checked by schemas, such as Zod's.

import type { Client } from "./client.js";
import { parseJson, stringifyJson } from "./json.js";
import { splitRecord } from "./paths.js";
import type { AgentRecord } from "./run/record.js";
import { Append, Put, type ValueOptions } from "./run/writes.js";
import type { Abortable, Field, Receipt, WriteOptions } from "./types.js";

export interface SchemaIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[];
}

type Checked<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] };

/** What is needed of a Zod schema. It is reached through the Standard Schema interface, so Zod is not imported. */
export interface Schema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Checked<Output> | Promise<Checked<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output };
  };
}

/** Marks an append field, and types each of its entries. */
export function entriesOf<Entry extends Schema>(entry: Entry): { entry: Entry } {
  return { entry };
}

export type Shape = Record<string, Schema | { entry: Schema }>;

type Types<S> = S extends Schema ? NonNullable<S["~standard"]["types"]> : { input: never; output: never };
type EntryTypes<S> = S extends { entry: infer Entry } ? Types<Entry> : never;
type Names<S extends Shape, Kind> = { [Name in keyof S]: S[Name] extends Kind ? Name : never }[keyof S] & string;
type ValueNames<S extends Shape> = Names<S, Schema>;
type AppendNames<S extends Shape> = Names<S, { entry: Schema }>;

/** A value is undefined if it is unwritten or redacted. Redacted entries are left out of an append field's `value`. */
export type TypedField<S> = Omit<Field, "value"> & {
  value: S extends Schema ? Types<S>["output"] | undefined : EntryTypes<S>["output"][];
};

/** A value does not fit its field's schema. If it was to be written, nothing was sent. */
export class SchemaError extends Error {
  override readonly name = "SchemaError";

  constructor(
    readonly field: string,
    readonly issues: readonly SchemaIssue[],
  ) {
    const placeOf = ({ path = [] }: SchemaIssue) =>
      path.map((step) => String(typeof step === "object" ? step.key : step));
    super(issues.map((issue) => `${[field, ...placeOf(issue)].join(".")}: ${issue.message}`).join("; "));
  }
}

export class TypedClass<S extends Shape> {
  constructor(
    readonly name: string,
    private readonly shape: S,
  ) {}

  /** Looks a field up in the record that `decide` was given, which makes it a premise. */
  get<Name extends keyof S & string>(record: AgentRecord, field: Name): TypedField<S[Name]> {
    if (splitRecord(record.name)[0] !== this.name) throw new TypeError(`${record.name} is not in ${this.name}`);
    return this.parse(field, record.get(field));
  }

  /** A write for `decide` to return. */
  put<Name extends ValueNames<S>>(field: Name, value: Types<S[Name]>["input"], options?: ValueOptions): Put {
    return new Put(field, this.stored(field, value), options);
  }

  /** A write for `decide` to return. */
  append<Name extends AppendNames<S>>(
    field: Name,
    value: EntryTypes<S[Name]>["input"],
    options?: ValueOptions,
  ): Append {
    return new Append(field, this.stored(field, value), options);
  }

  /** One record of the class, to read and write through a client. */
  record(client: Client, id: string): TypedRecord<S> {
    return new TypedRecord(this, client, `${this.name}/${id}`);
  }

  /** Checks and types a field object, such as one from a listing. */
  parse<Name extends keyof S & string>(field: Name, read: Field): TypedField<S[Name]> {
    const isAppend = "entry" in (this.shape[field] ?? {});
    if (isAppend !== (read.mode === "append"))
      throw new TypeError(`${field} needs entriesOf if it is an append field, and only then`);
    const shown = isAppend ? (read.entries ?? []) : [read];
    const values = shown.filter(({ value }) => value !== undefined).map(({ value }) => this.#check(field, value));
    return { ...read, value: isAppend ? values : values[0] } as TypedField<S[Name]>;
  }

  /** The JSON to store for a value. That is what is checked, since that is what a reader will parse. */
  stored(field: keyof S & string, value: unknown): unknown {
    const json = parseJson(stringifyJson(value));
    this.#check(field, json);
    return json;
  }

  #check(field: string, value: unknown): unknown {
    const declared = Object.hasOwn(this.shape, field) ? this.shape[field] : undefined;
    if (!declared) throw new TypeError(`${this.name} has no schema for "${field}"`);
    const checked = ("entry" in declared ? declared.entry : declared)["~standard"].validate(value);
    if (checked instanceof Promise) {
      checked.catch(() => undefined);
      throw new TypeError(`the schema of ${field} must not throw or be asynchronous`);
    }
    if (checked.issues) throw new SchemaError(field, checked.issues);
    return checked.value;
  }
}

export class TypedRecord<S extends Shape> {
  constructor(
    private readonly cls: TypedClass<S>,
    private readonly client: Client,
    readonly name: string,
  ) {}

  /** Of an append field, it fetches all entries. */
  async get<Name extends keyof S & string>(field: Name, options: Abortable = {}): Promise<TypedField<S[Name]>> {
    const read = await this.client.getField(this.name, field, options);
    if (read.mode === "append" && read.truncated) {
      read.entries = [];
      for await (const entry of this.client.entries(this.name, field, options)) read.entries.push(entry);
      read.version = read.entries.at(-1)?.version ?? read.version;
      delete read.truncated;
    }
    return this.cls.parse(field, read);
  }

  async put<Name extends ValueNames<S>>(
    field: Name,
    value: Types<S[Name]>["input"],
    options?: WriteOptions<"put">,
  ): Promise<Receipt> {
    return this.client.put(this.name, field, this.cls.stored(field, value), options);
  }

  async append<Name extends AppendNames<S>>(
    field: Name,
    value: EntryTypes<S[Name]>["input"],
    options?: WriteOptions<"append">,
  ): Promise<Receipt> {
    return this.client.append(this.name, field, this.cls.stored(field, value), options);
  }
}

/** Types some or all fields of a class that the gateway's policy declares. */
export function defineClass<S extends Shape>(name: string, shape: S): TypedClass<S> {
  return new TypedClass(name, shape);
}
