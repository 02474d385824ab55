// Every operation of the gateway.

import { KslateError, Stale, Stopped, Unauthenticated } from "./errors.js";
import { stringifyJson } from "./json.js";
import { fieldPath, part, recordPath, requestPath } from "./paths.js";
import type { Subject } from "./read-log.js";
import { isOutage } from "./refusals.js";
import { SESSION, Session } from "./session.js";
import { type ClientOptions, Settings } from "./settings.js";
import * as totals from "./totals.js";
import type { Call } from "./transport.js";
import type * as api from "./types.js";
import type { Abortable, Json, Keyed, ReadOptions, Receipt, Row, WriteOptions } from "./types.js";

type Filtered = { where?: Json };
type Projected = { fields?: readonly string[] };
type Since = { since?: Date | string };
type Series<Item> = AsyncGenerator<Item, void>;

/** Options are named as in the HTTP API, and answers are its JSON. A record is named `CLASS/ID`. */
export class Client {
  [SESSION]: Session;

  constructor(options: ClientOptions = {}) {
    this[SESSION] = new Session(new Settings(options));
  }

  /** A view of this client whose reads become the premises of its writes. */
  scoped(label: string | undefined): this {
    return Object.assign(Object.create(Object.getPrototypeOf(this)), this, { [SESSION]: this[SESSION].scoped(label) });
  }

  /** Sets a versioned or soft field. A versioned one needs `expected_version`. */
  async put(record: string, field: string, value: unknown, options: WriteOptions<"put"> = {}): Promise<Receipt> {
    return this[SESSION].answer(write("PUT", fieldPath(record, field), { ...options, value }));
  }

  /** Adds an entry to an append field. */
  async append(record: string, field: string, value: unknown, options: WriteOptions<"append"> = {}): Promise<Receipt> {
    return this[SESSION].answer(write("POST", fieldPath(record, field), { ...options, value }));
  }

  /** Takes a task. The receipt's `version` is the fence. */
  async claim(
    record: string,
    field: string,
    options: WriteOptions<"claim", "renew" | "done" | "error" | "postpone_seconds"> = {},
  ): Promise<Receipt> {
    return this[SESSION].answer(write("PUT", `${fieldPath(record, field)}/claim`, options));
  }

  /** Extends the caller's lease, and keeps its fence. */
  async renew(
    record: string,
    field: string,
    options: WriteOptions<"claim", "renew" | "done" | "error" | "postpone_seconds"> = {},
  ): Promise<Receipt> {
    return this[SESSION].answer(write("PUT", `${fieldPath(record, field)}/claim`, { ...options, renew: true }));
  }

  /** Gives a task up. Unless it is `done` or has `postpone_seconds`, the attempt has failed. */
  async release(
    record: string,
    field: string,
    options: WriteOptions<"claim", "renew" | "lease_seconds"> = {},
  ): Promise<Receipt> {
    return this[SESSION].answer(write("PUT", `${fieldPath(record, field)}/claim`, { ...options, lease_seconds: 0 }));
  }

  /** Claims the task of a matching record. Gives null if none is on offer within `wait_seconds`. */
  async claimNext(cls: string, field: string, options: WriteOptions<"claim_next"> = {}): Promise<Receipt | null> {
    return this[SESSION].answer(write("POST", `claims/${part(cls)}/${part(field)}`, options));
  }

  /** Asks a field's writers to give it a value. The receipt's `request` names the request. */
  async request(
    record: string,
    field: string,
    value: unknown,
    options: WriteOptions<"request", "field"> = {},
  ): Promise<Receipt> {
    return this[SESSION].answer(write("POST", `${recordPath(record)}/requests`, { ...options, field, value }));
  }

  /** Turns a request down. To accept one, write its field with `answers`. */
  async decline(record: string, request: number, options: WriteOptions<"decline"> = {}): Promise<Receipt> {
    return this[SESSION].answer(write("POST", `${requestPath(record, request)}/decline`, options));
  }

  /** Allows the action `value`, once. `to` is an identity, or `role:NAME` for any holder of that role. */
  async grant(record: string, field: string, value: unknown, options: WriteOptions<"grant">): Promise<Receipt> {
    return this[SESSION].answer(write("POST", `${fieldPath(record, field)}/grant`, { ...options, value }));
  }

  /** Uses a grant up. Under an `idempotency_key` that was sent before, a `replayed` receipt permits nothing. */
  async spend(record: string, field: string, value: unknown, options: WriteOptions<"spend"> = {}): Promise<Receipt> {
    return this[SESSION].answer(write("POST", `${fieldPath(record, field)}/spend`, { ...options, value }));
  }

  /** Withdraws a grant that is unspent. */
  async revoke(record: string, field: string, options: WriteOptions<"revoke">): Promise<Receipt> {
    return this[SESSION].answer(write("POST", `${fieldPath(record, field)}/revoke`, options));
  }

  /** Applies all of the writes, or none. */
  async transaction(writes: Iterable<api.TransactionWrite>, options: Keyed = {}): Promise<api.Receipts> {
    return this[SESSION].answer(write("POST", "transactions", { ...options, writes: [...writes] }));
  }

  /** Saves a role's context in place of its last checkpoint. */
  async checkpoint(
    record: string,
    document: Json,
    options: WriteOptions<"checkpoint", "document"> = {},
  ): Promise<Receipt> {
    return this[SESSION].answer(write("PUT", `${recordPath(record)}/checkpoint`, { ...options, document }));
  }

  /** Erases the value, evidence and invocation of one row. */
  async redact(record: string, seq: number, options: WriteOptions<"redact", "seq">): Promise<Receipt> {
    return this[SESSION].answer(write("POST", `${recordPath(record)}/redactions`, { ...options, seq }));
  }

  /** Takes a task off the queue, and from whoever holds it. */
  async cancel(record: string, field: string, options: WriteOptions<"cancel">): Promise<Receipt> {
    return this[SESSION].answer(write("POST", `${fieldPath(record, field)}/cancel`, options));
  }

  /** Puts a parked, delayed, cancelled or done task back on the queue. */
  async retry(record: string, field: string, options: WriteOptions<"retry">): Promise<Receipt> {
    return this[SESSION].answer(write("POST", `${fieldPath(record, field)}/retry`, options));
  }

  /** Ends another's claim on a task. */
  async forceRelease(record: string, field: string, options: WriteOptions<"force_release">): Promise<Receipt> {
    return this[SESSION].answer(write("POST", `${fieldPath(record, field)}/force-release`, options));
  }

  /** Ends a record, and erases every payload of it and of its archives. The evidence is kept. */
  async delete(record: string, options: WriteOptions<"delete">): Promise<Receipt> {
    return this[SESSION].answer(write("POST", `${recordPath(record)}/delete`, options));
  }

  /** Refuses the calls of an identity, or of one instance of it, and frees its claims. */
  async stop(identity: string, options: WriteOptions<"stop", "identity">): Promise<api.StopReceipt> {
    return this[SESSION].answer(write("POST", "stops", { ...options, identity }));
  }

  /** Lets a stopped identity or instance back in. */
  async unstop(identity: string, options: WriteOptions<"unstop", "identity">): Promise<api.StopReceipt> {
    return this[SESSION].answer(write("POST", "stops/lift", { ...options, identity }));
  }

  /** The `stops` in force, and the `history` of all stops and liftings. */
  async listStops(options: Abortable = {}): Promise<api.Stops> {
    return this[SESSION].answer(read("stops", options));
  }

  /** An author's `writes` in all classes, at depth 0, and those that rested on them. */
  async authorImpact(author: string, options: Since & Abortable = {}): Promise<api.AuthorImpact> {
    return totals.impact(this[SESSION].pages(read("impact", { ...options, author })));
  }

  /** The `steps` that would put back what an author replaced. It changes nothing. */
  async revertPlan(author: string, options: Since & Abortable = {}): Promise<api.RevertPlan> {
    return totals.plan(this[SESSION].pages(read("revert-plan", { ...options, author })));
  }

  /** Carries a plan out, one guarded put at a time. Each step that has a `write` gains a `receipt` or a `refusal`. */
  async revert(
    plan: api.RevertPlan,
    { evidence, signal }: { evidence?: string } & Abortable = {},
  ): Promise<Omit<api.RevertPlan, "steps"> & { steps: api.RevertedStep[] }> {
    const steps: api.RevertedStep[] = plan.steps.map((step) => ({ ...step }));
    for (const step of steps) {
      if (!step.write) continue;
      const members = evidence ? { ...step.write, evidence: `${step.write.evidence}: ${evidence}` } : step.write;
      try {
        step.receipt = await this.put(step.record, step.field, step.write.value, { ...members, signal });
      } catch (error) {
        const endsAll = isOutage(error) || error instanceof Stopped || error instanceof Unauthenticated;
        if (endsAll || !(error instanceof KslateError) || !error.body.error) throw error;
        step.refusal = error.body;
      }
    }
    return { ...plan, steps };
  }

  /** The caller's identity. */
  async whoami(options: Abortable = {}): Promise<api.Identity> {
    return this[SESSION].answer(read("whoami", options));
  }

  /** The names of the classes in which the caller has a role. */
  async listClasses(options: Abortable = {}): Promise<api.ClassList> {
    return this[SESSION].answer(read("classes", options));
  }

  /** A class's fields and roles. */
  async getClass(cls: string, options: Abortable = {}): Promise<api.ClassSpec> {
    return this[SESSION].answer(read(`classes/${part(cls)}`, options));
  }

  /** A record at one moment: now, `at` a record version, or once it is past the version `after`. */
  async getRecord(
    record: string,
    options: ReadOptions<"get_record", "fields"> & Projected = {},
  ): Promise<api.RecordSnapshot> {
    const shows = options.at === undefined ? { record, fields: options.fields } : undefined;
    return this[SESSION].answer(read(recordPath(record), options, shows));
  }

  /** One field; of an append field, one page. */
  async getField(record: string, field: string, options: ReadOptions<"get_field"> = {}): Promise<api.Field> {
    return this[SESSION].answer(read(fieldPath(record, field), options, { record, fields: [field] }));
  }

  /** A record, the state of the `sources` that it cites, and the `basis` for a write. */
  async getView(record: string, options: ReadOptions<"get_view"> = {}): Promise<api.View> {
    return this[SESSION].answer(read(recordPath(record, "views"), options, { record }));
  }

  /** A request's `state` and `answer`: now, or once it is answered. */
  async getRequest(
    record: string,
    request: number,
    options: ReadOptions<"get_request"> = {},
  ): Promise<api.RequestState> {
    return this[SESSION].answer(read(requestPath(record, request), options));
  }

  /** The rows of a class's open requests, oldest first. */
  listRequests(cls: string, options: ReadOptions<"list_requests"> = {}): Series<Row> {
    return this[SESSION].items(read(`requests/${part(cls)}`, options), "requests");
  }

  /** All entries of an append field after a version, oldest first. */
  async *entries(record: string, field: string, options: ReadOptions<"get_field"> = {}): Series<api.Entry> {
    let { after = 0 } = options;
    let epoch: string | undefined;
    for (;;) {
      const page = await this.getField(record, field, { limit: 1000, ...options, after });
      if (!page.entries) throw new TypeError(`${field} is no append field`);
      if (epoch && epoch !== page.epoch) throw new Stale(`${record} expired while its entries were being read`);
      epoch = page.epoch;
      yield* page.entries;
      const last = page.entries.at(-1);
      if (!page.truncated || !last) return;
      after = last.version;
    }
  }

  /** A role's checkpoint, and the fields written since. */
  async resume(record: string, options: ReadOptions<"resume"> = {}): Promise<api.Resumption> {
    return this[SESSION].answer(read(`${recordPath(record)}/checkpoint`, options, {}));
  }

  /** A class's matching records. `order` is a field, `id` or a time, with `-` in front for highest first. */
  listRecords(
    cls: string,
    options: ReadOptions<"list_records", "where" | "fields"> & Filtered & Projected = {},
  ): Series<api.RecordSnapshot> {
    return this[SESSION].items(read(`records/${part(cls)}`, options, {}), "records");
  }

  /** The `total` of a class's matching records, and their numbers by task or authority and state. */
  async countRecords(cls: string, options: Filtered & Abortable = {}): Promise<api.Counts> {
    return totals.counts(this[SESSION].pages(read(`counts/${part(cls)}`, options)));
  }

  /** The number of tasks in each of the `states`, the first `tasks` in each, and the records that they need. */
  async getBoard(
    cls: string,
    field: string,
    options: ReadOptions<"get_board", "states" | "fields"> & { states?: readonly string[] } & Projected = {},
  ): Promise<api.Board> {
    return this[SESSION].answer(read(`boards/${part(cls)}/${part(field)}`, options));
  }

  /** Whose writes got whose refused, as `clashes`, the most frequent first. */
  async getContention(cls: string, options: Since & Abortable = {}): Promise<api.Contention> {
    return totals.contention(this[SESSION].pages(read(`contention/${part(cls)}`, options)));
  }

  /** The oldest `requests` and `results` that wait for a decision, and how many there are of each. */
  async listReviews(cls: string, options: ReadOptions<"list_reviews"> = {}): Promise<api.Reviews> {
    return this[SESSION].answer(read(`reviews/${part(cls)}`, options));
  }

  /** A record's rows, newest first. They begin at the seq `from`, or at the row that set `field`'s `version`. */
  history(record: string, options: ReadOptions<"history"> = {}): Series<Row> {
    return this[SESSION].items(read(`${recordPath(record)}/history`, options), "rows");
  }

  /** The rows of all of a class's records, newest first. */
  classHistory(cls: string, options: ReadOptions<"class_history", "since"> & Since = {}): Series<Row> {
    return this[SESSION].items(read(`history/${part(cls)}`, options), "rows");
  }

  /** Rows as they are committed, each with its `cursor`. With no cursor, it starts at this call. */
  watch(cls: string, options: ReadOptions<"watch"> = {}): Series<api.FeedRow> {
    return this[SESSION].watch(read(`watch/${part(cls)}`, options), options.cursor);
  }

  /** A field's rows and the refusals that its moving caused, newest first. */
  blame(record: string, field: string, options: ReadOptions<"blame"> = {}): Series<Row> {
    return this[SESSION].items(read(`${fieldPath(record, field)}/blame`, options), "rows");
  }

  /** The writes that rested on a version, directly or through others. */
  async impact(record: string, field: string, options: ReadOptions<"impact"> = {}): Promise<api.Impact> {
    return this[SESSION].answer(read(`${fieldPath(record, field)}/impact`, options));
  }

  /** What a version rested on, directly or through others. */
  async why(record: string, field: string, options: ReadOptions<"why"> = {}): Promise<api.Why> {
    return this[SESSION].answer(read(`${fieldPath(record, field)}/why`, options));
  }

  /** All rows, oldest first. Throws Unavailable if the transfer breaks off. */
  export(record: string, options: ReadOptions<"export"> = {}): Series<Row> {
    return this[SESSION].jsonLines(read(`${recordPath(record)}/export`, options));
  }

  /** Checks a record's chain. Throws ChainBroken if it fails. */
  async verify(record: string, options: ReadOptions<"verify"> = {}): Promise<api.Verification> {
    return this[SESSION].answer(read(`${recordPath(record)}/verify`, options));
  }

  /** Checks every chain that the caller may read whole, and gives the counts of each page. */
  verifyStore(options: ReadOptions<"verify_store"> = {}): Series<api.Verification> {
    return this[SESSION].pages(read("verify", options));
  }

  /** Checks that each row of the store's tree is in its record or has expired, and gives each page's counts. */
  verifyTree(options: ReadOptions<"verify_tree"> = {}): Series<api.TreeVerification> {
    return this[SESSION].pages(read("verify/tree", options));
  }

  /** A head that covers every write acknowledged so far. With `since`, an earlier head's size, also its `path`. */
  async getHead(options: ReadOptions<"get_head"> = {}): Promise<api.Head> {
    return this[SESSION].answer(read("head", options));
  }

  /** One row, with its path to a new head. With `size`, the path is to your own head of that size. */
  async prove(record: string, seq: number, options: ReadOptions<"prove", "seq"> = {}): Promise<api.Proof> {
    return this[SESSION].answer(read(`${recordPath(record)}/proof`, { ...options, seq }));
  }

  /** A record as it expired; its latest life by default. */
  async getArchive(
    record: string,
    options: ReadOptions<"get_archive", "limit" | "cursor"> = {},
  ): Promise<api.RecordSnapshot> {
    const call = read(recordPath(record, "archive"), { ...options, limit: 1 });
    return (await this[SESSION].answer<{ snapshot: api.RecordSnapshot }>(call)).snapshot;
  }

  /** An expired record's rows, newest first. */
  archiveHistory(record: string, options: ReadOptions<"get_archive"> = {}): Series<Row> {
    return this[SESSION].items(read(recordPath(record, "archive"), options), "rows");
  }
}

function write<Options extends Keyed>(method: Call["method"], path: string, options: Options): Call {
  const { signal, idempotency_key, ...body }: Keyed & { wait_seconds?: number } = options;
  return { method, path, body, signal, key: idempotency_key, wait: body.wait_seconds };
}

function read<Options extends Abortable>(path: string, options: Options, shows?: Subject): Call {
  const { signal, ...members }: Abortable & { wait_seconds?: number } = options;
  const query = Object.fromEntries(Object.entries(members).map(([name, value]) => [name, parameterOf(value)]));
  return { method: "GET", path, query, signal, shows, wait: members.wait_seconds };
}

function parameterOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.join(",");
  if (value instanceof Date) return value.toISOString();
  return value && typeof value === "object" ? stringifyJson(value) : value;
}
