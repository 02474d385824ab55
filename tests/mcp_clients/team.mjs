// Four scripted agents work a task list while a planner edits it, each through an official MCP client and a process
// of its own. It reads a plan as JSON and, once every task is done, prints how often each mishap was dealt out.
//
//   stdio     { command, args }
//   tasks     the records' names
//   seed      chooses the planner's edits, and which mishap meets which task
import { webcrypto } from "node:crypto";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

// Node 18 lacks this global.
globalThis.crypto ??= webcrypto;

const LEASE = { field: "work", lease_seconds: 1 };
const INPUTS = ["title", "details"];
const UNPROMPTED_EDITS = 30;
// Someone must stay awake to take their tasks over.
const MOST_ASLEEP = 2;

const plan = await json(process.stdin);
const counts = { edits: 0, kills: 0, pauses: 0, "pauses past the lease": 0 };

let state = plan.seed;
function below(bound) {
  state = (state * 48271) % 2147483647;
  return state % bound;
}
const oneOf = (items) => items[below(items.length)];

class Killed extends Error {}

class Connection {
  static async open() {
    const connection = new Connection();
    await connection.client.connect(connection.transport);
    return connection;
  }

  client = new Client({ name: "kslate-tests", version: "1" });
  transport = new StdioClientTransport(plan.stdio);

  signal(name) {
    process.kill(this.transport.pid, name);
  }

  /** The answer, which may be one of the expected refusals. */
  async call(tool, args, ...expected) {
    const { content } = await this.client.callTool({ name: `kslate_${tool}`, arguments: args });
    const answer = JSON.parse(content[0].text);
    if (answer.error && !expected.includes(answer.error)) throw new Error(`${tool}: ${content[0].text}`);
    return answer;
  }
}

class Planner {
  versions = new Map();
  last = Promise.resolve();

  constructor(connection) {
    this.connection = connection;
  }

  /** One write at a time, so that it knows each version. No text comes twice. */
  write(record, field) {
    const key = `${record} ${field}`;
    this.last = this.last.then(async () => {
      const expected_version = this.versions.get(key) ?? 0;
      const value = `${field} of ${record} after version ${expected_version}`;
      this.versions.set(key, (await this.connection.call("put", { record, field, value, expected_version })).version);
    });
    return this.last;
  }

  async edit(record, field) {
    await this.write(record, field);
    counts.edits += 1;
  }

  async awaitTakeover(record, version) {
    const look = () => this.connection.call("read", { record, field: "work", scope: "looking" });
    while ((await look()).version === version) await sleep(50);
  }

  async countDone() {
    const query = { class: "tasks", task: "work", state: "done", scope: "looking" };
    let [count, cursor] = [0, undefined];
    do {
      const page = await this.connection.call("list", { ...query, cursor });
      [count, cursor] = [count + page.records.length, page.next];
    } while (cursor);
    return count;
  }
}

const planner = new Planner(await Connection.open());
let [asleep, working, over] = [0, 0, false];

const edit = (field) => (agent, claim) => planner.edit(claim.record, field);

function kill(agent) {
  counts.kills += 1;
  agent.connection.signal("SIGKILL");
  throw new Killed();
}

/** Nobody learns whether this release arrived. */
function killWhileReleasing(agent, claim) {
  agent.connection.call("release", { record: claim.record, field: "work", done: true }).catch(() => {});
  return sleep(1).then(() => kill(agent));
}

async function pause(agent, during) {
  counts.pauses += 1;
  agent.connection.signal("SIGSTOP");
  await during();
  agent.connection.signal("SIGCONT");
}

const editInPause = (agent, claim) => pause(agent, () => planner.edit(claim.record, "details"));

async function oversleep(agent, claim) {
  if (asleep === MOST_ASLEEP) return editInPause(agent, claim);
  asleep += 1;
  counts["pauses past the lease"] += 1;
  await pause(agent, () => planner.awaitTakeover(claim.record, claim.version));
  asleep -= 1;
}

// Each strikes once, after the step that it names.
const MISHAPS = [
  { claim: edit("details") },
  { read: edit("title") },
  { read: edit("details") },
  { result: edit("title") },
  { result: edit("details") },
  { release: edit("details") },
  { read: edit("title"), result: kill },
  { read: kill },
  { result: killWhileReleasing },
  { read: editInPause },
  { read: oversleep },
  { result: oversleep, release: edit("title") },
];
const unassigned = [...plan.tasks];
const mishaps = new Map(
  plan.tasks.map((_, index) => [
    unassigned.splice(below(unassigned.length), 1)[0],
    { ...MISHAPS[index % MISHAPS.length] },
  ]),
);
const neighbours = new Map(plan.tasks.map((record) => [record, oneOf(plan.tasks)]));
const edits = Array.from({ length: UNPROMPTED_EDITS }, () => [below(200), oneOf(plan.tasks), oneOf(INPUTS)]);

class Agent {
  /** One that `browses` looks at other tasks while it works, and at its own in the same turn as it writes. */
  constructor({ passesSeen, browses }) {
    Object.assign(this, { passesSeen, browses });
  }

  async run() {
    this.connection = await Connection.open();
    while (!over) {
      const claim = await this.take();
      if (!claim.record) continue;
      working += 1;
      try {
        await this.work(claim);
      } catch (error) {
        if (!(error instanceof Killed)) throw error;
        this.connection = await Connection.open();
      }
      working -= 1;
    }
    await this.connection.client.close();
  }

  async take() {
    if (this.browses) {
      const { records } = await this.connection.call("list", { class: "tasks", task: "work", state: "lapsed" });
      for (const { record, fields } of records) {
        const wanted = { record, ...LEASE, expected_version: fields.work.version };
        const claim = await this.connection.call("claim", wanted, "HELD", "STALE");
        if (!claim.error) return claim;
      }
    }
    return this.connection.call("claim_next", { class: "tasks", ...LEASE, wait_seconds: 1 });
  }

  async after(step, claim) {
    const pending = mishaps.get(claim.record);
    const mishap = pending[step];
    delete pending[step];
    await mishap?.(this, claim);
  }

  async write(tool, args, read) {
    const unheeded = this.browses && this.connection.call("read", { record: args.record });
    const seen = this.passesSeen ? read.seen : undefined;
    const answer = this.connection.call(tool, { ...args, seen }, "STALE_PREMISE", "HELD", "NOT_HOLDER");
    return (await Promise.all([unheeded, answer]))[1];
  }

  /** Until the task is released or lost. */
  async work(claim) {
    const { record } = claim;
    await this.after("claim", claim);
    for (let written, first = true; ; first = false) {
      const read = await this.connection.call("read", { record });
      const value = `did ${INPUTS.map((field) => read.fields[field].value).join(" with ")}`;
      await this.after("read", claim);
      if (this.browses && first) {
        await this.connection.call("list", { class: "tasks", task: "work", state: "held" });
        await this.connection.call("read", { record: neighbours.get(record) });
      }
      let answer = value === written ? {} : await this.write("put", { record, field: "result", value }, read);
      if (!answer.error) {
        written = value;
        await this.after("result", claim);
        answer = await this.write("release", { record, field: "work", done: true }, read);
      }
      if (!answer.error) return this.after("release", claim);
      if (answer.error !== "STALE_PREMISE" || answer.moved.some(({ kind }) => kind === "fence")) return;
      for (const other of new Set(answer.moved.map((moved) => moved.record).filter(Boolean))) {
        await this.connection.call("read", { record: other });
      }
    }
  }
}

async function supervise() {
  for (const [delay, record, field] of edits) {
    await sleep(delay);
    await planner.edit(record, field);
  }
  while (!over) {
    await sleep(100);
    const before = counts.edits;
    over = (await planner.countDone()) === plan.tasks.length && working === 0 && counts.edits === before;
  }
}

for (const record of plan.tasks) {
  for (const field of INPUTS) await planner.write(record, field);
}
const either = [true, false];
const agents = either.flatMap((passesSeen) => either.map((browses) => new Agent({ passesSeen, browses })));
await Promise.all([supervise(), ...agents.map((agent) => agent.run())]);
await planner.connection.client.close();
console.log(JSON.stringify(counts));
