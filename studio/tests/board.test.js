// The board, and what a person can do there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { REFUSED, agentsWho, confirm, leadWho, policyOf, putAll } from "./fixtures.js";
import { button, card, eventually, field, gatewaySuite, link, lists, program, shows, tokenOf } from "./support.js";

/** The policy of coding agents, with `lead` as the person and `agent/*` as the agents. */
function projectPolicy() {
  const folder = mkdtempSync(join(tmpdir(), "studio-"));
  try {
    execFileSync(program("kslate"), ["init", "--template", "project"], { cwd: folder, env: {}, stdio: "pipe" });
    return readFileSync(join(folder, "policy.yaml"), "utf8")
      .replaceAll("apikey:team/*/*", "apikey:agent/*")
      .replaceAll("apikey:team/*", "apikey:lead");
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const FILE = "files/src:a%40b.py@0123abcd";
const task = (scope, id) => scope.locator(`[data-task="${id}"]`);
const agent = (page, name) => page.locator(`[data-agent="apikey:${name}"]`);
const totals = (page) => page.getByRole("navigation", { name: "Totals" }).getByRole("link");
const putsOf = (id, values) => Object.entries(values).map(([name, value]) => [`tasks/${id}`, name, value, 0]);
const add = (client, id, values) => putAll(client, putsOf(id, { title: `Do ${id}`, ...values }));
const claimField = (client, record, field) =>
  client.call("POST", "transactions", { writes: [{ op: "claim", record, field }] });
const fieldsOf = async (client, id) => (await client.read(`tasks/${id}`)).fields;

async function end(client, id, members) {
  await client.claim(`tasks/${id}`);
  await client.claim(`tasks/${id}`, { lease_seconds: 0, ...members });
}

async function choose(page, id, action) {
  const more = button(task(page, id), `Actions for ${id}`);
  if ((await more.getAttribute("aria-expanded")) === "false") await more.click();
  await button(task(page, id), action).click();
  return page.getByRole("dialog");
}

gatewaySuite(
  "the board of a project",
  (test) => {
    test("shows tasks, needs and agents, and follows the feed", async ({ open, lead, a }) => {
      const page = await open("board", { polls: false });
      await shows(card(page, "No tasks yet"), "kslate task add");
      await add(lead, "schema");
      await add(lead, "api", { after: ["schema"] });
      await add(lead, "docs", { after: ["api", "ghost"], title: "<b>Write</b> it up" });
      await add(lead, "login", { after: ["schema"] });
      await end(a, "schema", { done: true });
      await end(a, "api", { done: true });
      await lead.put("tasks/schema", "title", "Do schema again", 1);
      await claimField(a, "agents/a", "presence");
      await a.claim("tasks/schema");
      await claimField(a, FILE, "hold");
      await lists(totals(page), ["4 tasks", "2 waiting on a need", "0 ready", "1 in progress", "1 done", "1 outdated"]);
      await lists(page.locator(".board-columns h2"), [
        "Waiting 2 blocked, delayed",
        "Ready 0 free",
        "In progress 1 held",
        "Done 1 done",
      ]);
      await shows(task(card(page, "Waiting"), "docs"), "<b>Write</b> it up", "ghost (missing)");
      await shows(task(card(page, "Done"), "api"), "outdated", "schema, or work before it, has reopened");
      await shows(agent(page, "agent/a"), "active", "Task schema", "Files src/a@b.py");
      const graph = card(page, "Needs");
      await shows(graph.locator(".is-outdated"), "Do api", "done, outdated");
      assert.equal(await graph.locator("path.need").count(), 3);
      assert.equal(await graph.locator("path.outdated-need").count(), 1);
      await link(page, "2 waiting on a need").click();
      await lists(card(page, "Records").locator("tbody th a"), ["docs", "login"]);
    });

    test("says why each agent was refused, and links to the row", async ({ open, a, b }) => {
      const page = await open("board", { polls: false });
      await shows(card(page, "Latest refusals"), "Nobody has been refused");
      await claimField(a, FILE, "hold");
      const writes = [
        { op: "claim", record: FILE, field: "hold" },
        { op: "put", record: FILE, field: "about", value: {} },
      ];
      for (let tries = 0; tries < 2; ++tries) await b.refused("HELD").call("POST", "transactions", { writes });
      const edit = await a.post(FILE, "fields/refusals", { value: "a@b.py was changed by b since you read it" });
      await add(a, "tax");
      await b.refused("STALE").put("tasks/tax", "title", "Mine", 0);
      const items = card(page, "Latest refusals").getByRole("listitem");
      await shows(items.nth(0), "agent/b could not write title of tax", "found v1, by agent/a");
      await shows(items.nth(1), "agent/a could not edit src/a@b.py", "changed by b since you read it");
      await shows(items.nth(2), "agent/b could not edit src/a@b.py", "HELD agent/a was holding it");
      assert.equal(await items.count(), 3);
      const address = await items.nth(1).getByRole("link").getAttribute("href");
      assert.ok(address.endsWith(`?epoch=${edit.epoch}&seq=${edit.seq}`), address);
    });

    test("adds a task, and never under an id that is taken", async ({ open, lead }) => {
      await lead.post("tasks/raise-the-tax", "fields/notes", { value: "only a note" });
      const page = await open("board");
      await button(page, "Add task").click();
      await confirm(page, "Add task", { Title: "Raise the tax", Details: "To 21%.", Needs: "a, b", Priority: "x" });
      await shows(page.getByRole("dialog"), "There is a task raise-the-tax already");
      await confirm(page, "Add task", { Id: "tax" });
      await shows(page.getByRole("dialog"), "There is no task “a” or “b”");
      await confirm(page, "Add task");
      await shows(page.getByRole("dialog"), "Priority must be of the type number");
      await confirm(page, "Add task", { Priority: "1" });
      await shows(task(card(page, "Waiting"), "tax"), "Raise the tax");
      const { details, after, rank } = await fieldsOf(lead, "tax");
      assert.deepEqual([details.value, after.value, rank.value], ["To 21%.", ["a", "b"], 1]);
      assert.equal((await fieldsOf(lead, "raise-the-tax")).title.version, 0);
    });

    test("trims a title, and makes an id where that gives none", async ({ open, lead }) => {
      const page = await open("board");
      await button(page, "Add task").click();
      await confirm(page, "Add task", { Title: " 日本語のタスク " });
      await shows(card(page, "Ready"), /日本語のタスク task-\w+/);
      const [{ fields }] = (await lead.call("GET", "records/tasks")).records;
      assert.equal(fields.title.value, "日本語のタスク");
    });

    test("is also the board of its files and its agents", async ({ open, lead, a }) => {
      await add(lead, "tax");
      await claimField(a, FILE, "hold");
      const page = await open("fleet/files");
      await shows(card(page, "Tasks"), "held");
      await link(page, "Board").click();
      await shows(card(page, "Ready"), "Do tax");
      assert.equal(await page.getByLabel("Class and task field").count(), 0);
    });

    test("edits a task, and keeps the typed text when another got there first", async ({ open, lead, a }) => {
      await add(lead, "tax", { details: "Old", after: [] });
      const page = await open("board");
      const dialog = await choose(page, "tax", "Edit");
      await dialog.getByLabel("Title").fill("Mine");
      await a.put("tasks/tax", "title", "Theirs", 1);
      await a.put("tasks/tax", "details", "New", 1);
      await a.claim("tasks/tax");
      await shows(task(card(page, "In progress"), "tax"), "Theirs");
      await confirm(page, "Save", { Reason: "clearer" });
      await shows(dialog, "STALE");
      await button(dialog, "Refresh").click();
      await shows(dialog, "agent/a has changed it to: Theirs");
      await button(dialog, "Save").click();
      await shows(task(page, "tax"), "Mine");
      const { title, details, after } = await fieldsOf(lead, "tax");
      assert.deepEqual([title.evidence, details.value, after.version], ["clearer", "New", 1]);
    });

    test("explains a parked task, and retries, releases and cancels on what was shown", async ({
      open,
      lead,
      a,
      b,
    }) => {
      await add(lead, "tax");
      for (let attempt = 1; attempt <= 3; ++attempt) await end(a, "tax", { error: `crash ${attempt}` });
      const page = await open("board");
      await shows(card(page, "Needs attention"), "Parked after 3 attempts", "Last error: crash 3");
      await button(task(page, "tax"), "Retry").click();
      await confirm(page, "Retry task", { Reason: "fixed" });
      await shows(task(card(page, "Ready"), "tax"), "Do tax");

      await a.claim("tasks/tax");
      await shows(task(card(page, "In progress"), "tax"), "agent/a");
      const dialog = await choose(page, "tax", "Release");
      await a.claim("tasks/tax", { lease_seconds: 0 });
      await b.claim("tasks/tax");
      await confirm(page, "Release task", { Reason: "stuck" });
      await shows(dialog, "STALE", "agent/a");
      await button(dialog, "Refresh").click();
      await shows(dialog, "agent/b");
      await button(dialog, "Release task").click();
      await shows(task(card(page, "Ready"), "tax"), "Do tax");

      await choose(page, "tax", "Cancel");
      await confirm(page, "Cancel task", { Reason: "not needed" });
      await shows(link(page, "1 cancelled"));
      const { rows } = await lead.read("tasks/tax", "/history?author=apikey:lead&outcome=APPLIED&field=work");
      assert.deepEqual(
        rows.map(({ op, evidence }) => `${op}: ${evidence}`),
        ["cancel: not needed", "force_release: stuck", "retry: fixed"],
      );
    });

    test("messages an agent, stops it and lets it back in", async ({ open, lead, a }) => {
      await add(lead, "tax");
      await claimField(a, "agents/a", "presence");
      await a.claim("tasks/tax");
      const page = await open("board");
      await button(agent(page, "agent/a"), "Message").click();
      await shows(page.getByRole("dialog"), "It holds tax");
      await a.claim("tasks/tax", { lease_seconds: 0, done: true });
      await add(lead, "cents");
      const { version, epoch } = await a.claim("tasks/cents");
      await confirm(page, "Send", { Message: "Use cents." });
      await shows(page.getByRole("alert"), REFUSED);
      await button(page, "Refresh").click();
      await shows(page.getByRole("dialog"), "It holds cents");
      await confirm(page, "Send");
      await shows(page.locator(".toast"), "Sent to agent/a");
      const { rows } = await a.read("agents/a", "/history?field=inbox&outcome=APPLIED");
      assert.deepEqual(
        rows.map(({ value, based_on }) => [value, based_on]),
        [["Use cents.", [{ record: "tasks/cents", field: "work", version, epoch }]]],
      );

      await button(agent(page, "agent/a"), "Stop").click();
      await confirm(page, "Stop agent", { Reason: "wrong branch" });
      await shows(agent(page, "agent/a"), "stopped", "wrong branch");
      await shows(task(card(page, "Ready"), "cents"), "Do cents");
      await a.refused("STOPPED").read("tasks/tax");

      await button(page, "Let back in").click();
      await lead.call("POST", "stops/lift", { identity: "apikey:agent/a", evidence: "too soon" });
      await lead.call("POST", "stops", { identity: "apikey:agent/a", evidence: "it leaks keys" });
      await confirm(page, "Let back in", { Reason: "fixed" });
      await shows(page.getByRole("alert"), REFUSED);
      await button(page, "Refresh").click();
      await shows(page.getByRole("dialog"), "it leaks keys");
      await confirm(page, "Let back in");
      await lists(card(page, "Agents").getByRole("listitem"), []);
      await a.read("tasks/tax");
    });

    test("retries and edits a task from its record", async ({ open, lead }) => {
      await add(lead, "tax");
      await lead.post("tasks/tax", "fields/work/cancel", { evidence: "not now" });
      const page = await open("record/tasks/tax");
      await button(page, "Retry").click();
      await confirm(page, "Retry task", { Reason: "now" });
      await lists(page.locator('[data-field="work"]').getByRole("button"), ["Cancel", "Edit"]);
      await button(page, "Edit").click();
      await confirm(page, "Save", { Title: "Raise the tax" });
      await shows(field(page, "title"), "Raise the tax apikey:lead");
    });

    test("sends nothing once the task has left the state that an action is for", async ({ open, lead, a }) => {
      await add(lead, "tax");
      await end(a, "tax", { done: true });
      const page = await open("record/tasks/tax");
      await button(page, "Retry").click();
      await lead.post("tasks/tax", "fields/work/retry", { evidence: "first" });
      await confirm(page, "Retry task", { Reason: "second" });
      await button(page, "Refresh").click();
      await shows(page.getByRole("dialog"), "The task is free now, so there is nothing to retry.");
      const sent = [];
      page.on("request", (each) => each.method() === "POST" && sent.push(each.url()));
      await page.getByLabel("Reason").press("Enter");
      await button(page, "Close").click();
      await page.getByRole("dialog").waitFor({ state: "detached" });
      assert.deepEqual(sent, []);
    });

    test("keeps markup in a task, an error and a stop as text", async ({ open, lead, a }) => {
      const markup = "<img src=x onerror=alert(1)>";
      await add(lead, markup, { title: `title ${markup}` });
      await add(lead, "next", { after: [markup] });
      await end(a, markup, { error: `error ${markup}` });
      await lead.call("POST", "stops", { identity: "apikey:agent/a", evidence: `stop ${markup}` });
      const page = await open("board");
      await shows(page.locator("main"), ...["title", "error", "stop", "Needs"].map((kind) => `${kind} ${markup}`));
      assert.equal(await page.locator("main img").count(), 0);
    });

    test("offers only what the user's roles allow", async ({ open, lead, a }) => {
      await add(lead, "tax");
      await claimField(a, "agents/a", "presence");
      const page = await open("board", { as: "agent/b" });
      await button(page, "Actions for tax").click();
      await lists(task(page, "tax").locator(".board-buttons button"), ["Edit"]);
      await page.keyboard.press("Escape");
      await lists(task(page, "tax").locator(".board-buttons button"), []);
      await lists(agent(page, "agent/a").getByRole("button"), ["Message"]);
    });

    test("takes few calls and nodes, however many tasks there are", async ({ open, lead }) => {
      const puts = Array.from({ length: 640 }, (_, n) =>
        putsOf(`t${n}`, { title: `Task ${n}`, after: n % 2 ? [`t${n - 1}`] : [] }),
      );
      await putAll(lead, puts.flat());
      const calls = new Set();
      const prepare = (page) => page.on("request", (sent) => sent.url().includes("/v1/") && calls.add(sent.url()));
      const page = await open("board", { polls: false, prepare });
      await shows(totals(page).first(), "640 tasks");
      await shows(card(page, "Ready"), "315 more ready");
      await shows(card(page, "Needs"), "Only some tasks");
      await shows(card(page, "Latest refusals"), "Nobody");
      await shows(card(page, "Agents"), "No agent");
      assert.ok(calls.size <= 16, [...calls].join("\n"));
      assert.ok((await page.locator("main *").count()) < 400);
    });
  },
  { policy: projectPolicy() },
);

gatewaySuite(
  "the board of any other store",
  (test) => {
    test("picks a queue, gives commands that work, and finds the agents by what they hold", async (tools) => {
      const page = await tools.open("board");
      await shows(page.getByRole("heading", { level: 1 }), "jobs");
      const script = await card(page, "No tasks yet").locator("pre").innerText();
      execFileSync("sh", ["-ec", script.replace("TOKEN", tokenOf("agent/a"))], {
        cwd: tools.folder,
        env: { PATH: `${program("")}:${process.env.PATH}` },
        stdio: "pipe",
      });
      await shows(agent(page, "agent/a"), "active", "Task first");
      await shows(task(card(page, "In progress"), "first"), "Say hello");
      await page.getByLabel("Class and task field").selectOption("jobs · check");
      await shows(task(card(page, "Ready"), "first"), "Say hello");
      assert.match(page.url(), /#\/board\/jobs\/check$/);
      await page.getByRole("searchbox").fill("hello");
      await shows(card(page, "Results"), "1 record jobs/first Say hello");
      await tools.go(page, "board/diary");
      await shows(page.getByRole("main"), "diary has no task field");
    });

    test("adds a task with a soft field, and guards its edit", async ({ open, lead, a }) => {
      const page = await open("board");
      await button(page, "Add task").click();
      await confirm(page, "Add task", { Goal: "Old", Id: "j" });
      const dialog = await choose(page, "j", "Edit");
      await dialog.getByLabel("Goal").fill("Mine");
      await a.put("jobs/j", "goal", "Theirs");
      await button(dialog, "Save").click();
      await button(dialog, "Refresh").click();
      await shows(dialog, "Theirs");
      await button(dialog, "Save").click();
      await eventually(async () => assert.equal((await lead.read("jobs/j")).fields.goal.value, "Mine"));
      assert.equal((await lead.read("jobs/j")).fields.goal.outdated, undefined);
    });

    test("says what to do where no class has a task", async ({ open }) => {
      await shows((await open("board", { as: "guest" })).getByRole("main"), "mode: task", "kslate setup");
    });
  },
  {
    policy: policyOf({
      diary: { fields: { text: {} }, roles: { all: { identities: ["apikey:guest", "apikey:lead"], read: ["*"] } } },
      jobs: {
        fields: { goal: { mode: "soft", type: "string" }, work: { mode: "task" }, check: { mode: "task" } },
        roles: { worker: agentsWho({ write: ["*"], claim: ["*"] }), lead: leadWho({ write: ["goal"] }) },
      },
    }),
  },
);
