// Links into a record's past, the details of its rows, and the head that covers them.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { agentsWho, allWho, leadWho, policyOf } from "./fixtures.js";
import { button, card, cite, eventually, field, gatewaySuite, link, on, program, shows } from "./support.js";

const policy = policyOf({
  jobs: {
    fields: {
      plan: {},
      note: { mode: "soft" },
      log: { mode: "append" },
      work: { mode: "task", max_attempts: 1 },
      permit: { mode: "authority" },
    },
    roles: {
      lead: leadWho({ write: ["*"], control: ["work"], redact: true, delete: true }),
      agent: agentsWho({ write: ["*"], claim: ["work"], spend: ["permit"] }),
    },
  },
  runs: {
    fields: { note: { mode: "soft" }, work: { mode: "task" } },
    roles: { all: allWho({ write: ["*"], control: ["work"] }) },
    ttl: { after: "3s", onExpire: "archive" },
  },
});

const detail = (page) => card(page, "Selected write");
const append = (client, count) =>
  client.call("POST", "transactions", {
    writes: Array(count).fill({ op: "append", record: "jobs/j1", field: "log", value: "a step" }),
  });

function links(test) {
  test("a link opens its row however old it is, and the row stays open", async ({ open, go, a }) => {
    const { epoch } = await a.put("jobs/j1", "plan", "the first plan", 0);
    await a.put("jobs/j1", "plan", "the second plan", 1);
    const page = await open("record/jobs/j1");
    await page.getByRole("link", { name: /^1: put plan/ }).click();
    await shows(detail(page), "the first plan");
    assert.ok(page.url().endsWith(`?epoch=${epoch}&seq=1`));
    await Promise.all([append(a, 64), append(a, 64)]);
    await shows(field(page, "log"), "#128");
    await shows(detail(page), "the first plan");
    await page.getByRole("link", { name: /^31: append/ }).click();
    await shows(detail(page), "#31 append log");
    await link(page, "Newer").click();
    await page.getByRole("link", { name: /^91: append/ }).waitFor();
    for (const [query, text] of [
      ["field=plan&version=2", "#2 put plan v2"],
      ["seq=999", "no row 999"],
      ["seq=x", "“x” is not a row's number"],
      ["field=plan&version=9", "plan has had no version 9"],
      ["seq=1&digest=sha256:0", "in an earlier life"],
      ["at=abc", "no version “abc”: its versions are whole numbers from 1 to 130"],
    ]) {
      await go(page, `record/jobs/j1?${query}`);
      await shows(page.locator("main"), text, "the second plan");
    }
  });

  test("an epoch opens that life, read-only, also from Impact", async ({ open, go, a, lead }) => {
    await a.put("jobs/j1", "plan", "the plan", 0);
    const { epoch } = await a.put("runs/r1", "note", "the old life", undefined, {
      based_on: [on("plan", 1, "jobs/j1")],
    });
    const page = await open("impact/jobs/j1");
    await eventually(() => a.call("GET", "archive/runs/r1"));
    await page.locator(".dependent-node").click();
    await shows(page.locator("main"), "Archived, read-only", "note@1");
    await go(page, "record/runs/r1");
    await shows(page.locator("main"), "Archived, read-only", "the old life");
    await a.put("runs/r1", "note", "the new life");
    await go(page, `impact/runs/r1?epoch=${epoch}&field=note&version=1`);
    await page.locator(".chosen-node").click();
    await shows(detail(page), "the old life");
    await shows(page.locator("main"), "Archived, read-only", "Chain verifies: 1 row", "Covered by");
    assert.equal(await card(page, "Fields").getByRole("button").count(), 0);
    await link(page, "Blame of note").click();
    await shows(card(page, "Blame"), "the old life");

    const deleted = await lead.post("jobs/j1", "delete", { evidence: "a mistake" });
    await a.put("jobs/j1", "plan", "an unrelated plan", 0);
    for (const life of [deleted.epoch, "0123"]) {
      await go(page, `record/jobs/j1?epoch=${life}`);
      await shows(page.locator("main"), "Another record has its id now");
      assert.doesNotMatch(await page.locator("main").innerText(), /unrelated/);
    }
    await link(page, "Open that one").click();
    await shows(field(page, "plan"), "an unrelated plan");
  });

  test("a citation opens its row in an archive, though the id has been used again", async ({ open, a }) => {
    const source = await a.put("runs/r1", "note", "the old life");
    await a.put("jobs/j1", "plan", "the plan", 0, { cites: [cite(source)] });
    await eventually(() => a.call("GET", "archive/runs/r1"));
    await a.put("runs/r1", "note", "the new life");
    const page = await open("record/jobs/j1?seq=1");
    await link(detail(page), "runs/r1").click();
    await shows(detail(page), "the old life");
    await shows(page.locator("main"), "Archived, read-only");
  });

  test("an address that names no life gains the one that it shows", async ({ open, go, a }) => {
    const { epoch } = await a.put("jobs/j1", "plan", "the plan", 0);
    const page = await open("fleet");
    for (const screen of ["record", "impact", "review"]) {
      await go(page, `${screen}/jobs/j1`);
      await eventually(() => assert.equal(new URL(page.url()).hash, `#/${screen}/jobs/j1?epoch=${epoch}`));
    }
  });

  test("Impact's picker keeps the typed version", async ({ open, a }) => {
    await a.put("jobs/j1", "plan", "only one", 0);
    for (const note of ["one", "two", "three"]) await a.put("jobs/j1", "note", note);
    const page = await open("impact/jobs/j1?field=plan");
    await page.getByLabel("Version").fill("2");
    await button(page, "Show").click();
    await shows(page.getByRole("alert"), "plan is only at version 1");
    await page.getByLabel("Field").selectOption("note");
    await button(page, "Show").click();
    await shows(page.locator(".chosen-node"), "note@2");
  });
}

function details(test) {
  test("each row says what it is, and each refusal why", async ({ open, go, a, b, lead }) => {
    const job = "jobs/j1";
    const grant = { value: "pay", to: "apikey:agent/a", expires_seconds: 1, expected_version: 0 };
    const fence = (version) => ({ based_on: [{ ...on("work", version), kind: "fence" }] });
    const checkpoint = (step) => a.call("PUT", "records/jobs/j1/checkpoint", { document: { step } });
    const steps = [
      [() => lead.post(job, "fields/permit/grant", grant), "Granted to apikey:agent/a"],
      [() => a.claim(job), "Held by apikey:agent/a"],
      [() => b.refused("HELD").claim(job), "apikey:agent/a was holding it"],
      [() => b.refused("STALE_PREMISE").put(job, "note", 1, undefined, fence(1)), "work was held by apikey:agent/a"],
      [() => a.claim(job, { lease_seconds: 0, error: "it broke" }), "The attempt failed"],
      [() => b.refused("STALE_PREMISE").put(job, "note", 1, undefined, fence(2)), "work was held by nobody"],
      [() => a.put(job, "plan", "a secret", 0), "(redacted by apikey:lead, in row 8)"],
      [() => lead.post(job, "redactions", { seq: 7, evidence: "a leak" }), "Erased the row #7"],
      [() => checkpoint(1), "replaced by a later checkpoint"],
      [() => checkpoint(2), '{"step":2}'],
      [() => a.put(job, "note", 2, undefined, { invocation: { model: "m1" } }), 'Invocation: {"model":"m1"}'],
      [() => b.refused("AUTHORITY_INVALID").post(job, "fields/permit/spend", { value: "pay" }), "another identity"],
      [() => b.refused("STALE").put(job, "plan", 1, 1, { epoch: "0123" }), "meant for another life"],
      [
        () => b.refused("STALE_PREMISE").put(job, "note", 1, undefined, { based_on: [on("plan", 7)] }),
        "at v1, not at v7",
      ],
      [() => b.refused("MALFORMED").put(job, "plan", 1), "did not say which version"],
      [() => b.refused("MALFORMED").claim(job, { lease_seconds: 1e6 }), "too long or too short"],
      [() => b.refused("SCOPE_DENIED").post(job, "fields/work/retry", { evidence: "again" }), "roles did not allow it"],
    ];
    for (const [write] of steps) await write();
    const page = await open("record/jobs/j1");
    for (const [index, [, text]] of steps.entries()) {
      await go(page, `record/jobs/j1?seq=${index + 1}`);
      await shows(detail(page), `#${index + 1} `, text);
    }
    await shows(field(page, "work"), "Parked after 1 attempt", "it broke", "Retry");
    await shows(field(page, "permit"), /^expired for apikey:agent\/a, ran out unspent/);
    await go(page, "record/jobs/j1?at=1");
    await shows(field(page, "permit"), /^granted for/);
    assert.equal(await card(page, "Fields").getByRole("button").count(), 0);
  });

  test("a citation opens the cited row", async ({ open, a, lead }) => {
    const source = await a.put("jobs/j2", "plan", "the source", 0);
    const grant = { value: "pay", to: "apikey:agent/a", expires_seconds: 600, expected_version: 0 };
    await lead.post("jobs/j1", "fields/permit/grant", { ...grant, cites: [cite(source)] });
    const page = await open("record/jobs/j1?seq=1");
    await link(detail(page), "jobs/j2").click();
    await shows(detail(page), "the source");
  });

  test("details open on screen, and nothing moves the reader", async ({ open, a, b }) => {
    await a.put("jobs/j1", "plan", "short", 0);
    await append(b, 58);
    await a.put("jobs/j1", "plan", "a line\n".repeat(80), 1);
    const manyAgents = async (route) => {
      const json = await (await route.fetch()).json();
      for (const row of json.rows) row.author = `apikey:agent/${row.seq % 18}`;
      await route.fulfill({ json });
    };
    const prepare = (page) => page.route(/\/history\?.*limit=60/, (route) => manyAgents(route).catch(() => {}));
    const page = await open("record/jobs/j1", { prepare });
    const isOnScreen = async (locator) => {
      const { y, height } = await locator.boundingBox();
      assert.ok(y >= 0 && y + height <= page.viewportSize().height + 1);
    };
    for (const seq of [54, 53]) {
      await page.getByRole("link", { name: new RegExp(`^${seq}: `) }).click();
      await shows(detail(page), `#${seq} `);
      await isOnScreen(detail(page));
      await isOnScreen(page.locator(".write[aria-current]"));
    }
    await link(page, "Close").click();
    await detail(page).waitFor({ state: "detached" });

    await page.locator(".timeline .scroll").evaluate((box) => (box.scrollLeft = 1500));
    await page.getByRole("slider").evaluate((slider) => scrollBy(0, slider.getBoundingClientRect().top - 20));
    const places = () =>
      Promise.all(
        [page.getByRole("slider"), page.getByRole("link", { name: /^20: / })].map((one) => one.boundingBox()),
      );
    const before = await places();
    await append(b, 5);
    await shows(field(page, "log"), "#63");
    assert.deepEqual(await places(), before);
    await page.getByRole("slider").fill("0");
    await shows(field(page, "plan"), "short");
    assert.deepEqual(await places(), before);
  });

  test("nothing is cut off on a phone", async ({ open, go, a, b }) => {
    const job = `jobs/${"a_long_id_".repeat(9)}`;
    await a.put(job, "plan", "x".repeat(300), 0, { evidence: "y".repeat(300) });
    await b.put(job, "note", "noted", undefined, { based_on: [on("plan", 1)] });
    await b.refused("STALE_PREMISE").put(job, "note", "late", undefined, { based_on: [on("plan", 0)] });
    const page = await open("impact", { prepare: (tab) => tab.setViewportSize({ width: 375, height: 700 }) });
    const overflowing = (all) => all.filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.outerHTML);
    for (const [view, text] of [
      [`record/${job}?seq=3`, "Refused: plan moved"],
      [`record/${job}?tab=blame`, "STALE_PREMISE put note"],
      [`impact/${job}`, "Rested on it"],
    ]) {
      await go(page, view);
      await shows(page.locator("main"), text);
      assert.deepEqual(await page.locator("html, .card, .detail, .lanes li, .node > *").evaluateAll(overflowing), []);
    }
  });
}

function heads(test) {
  test("a record says what is known of the head that covers it", async ({ gateway, folder, open, a }) => {
    await a.put("jobs/j2", "plan", "another record", 0);
    await append(a, 5);
    await a.put("jobs/j2", "plan", "and again", 1);
    let asked = 0;
    const count = (page) => page.on("request", (sent) => (asked += sent.url().includes("/proof")));
    const page = await open("record/jobs/j1", { prepare: count });
    await card(page, "Head").getByText("Covered by an unsigned head of 7 rows: the gateway has no signing key").click();
    await shows(card(page, "Head"), "checked the path from row 5", "kslate rotate-key kslate-signing");
    await append(a, 2);
    await shows(field(page, "log"), "#7");
    assert.equal(asked, 1);

    await gateway.stop();
    execFileSync(program("kslate"), ["rotate-key", "kslate-signing"], { cwd: folder, env: {}, stdio: "pipe" });
    await gateway.start();
    const [key] = readFileSync(join(folder, "kslate-signing/public.key"), "utf8").match(/kslate\+\w{8}/);
    await button(page, "Check 2 rows written since").click();
    await shows(
      card(page, "Head"),
      `Covered by a head of 9 rows signed by the key ${key} (signature not verified here)`,
    );

    const withoutCrypto = (tab) => tab.addInitScript(() => delete Crypto.prototype.subtle);
    const plain = await open("record/jobs/j1", { prepare: withoutCrypto });
    await shows(card(plain, "Head"), "The gateway says that this is covered");
  });

  test("a proof that does not fit its row or its head fails", async ({ open, a }) => {
    await append(a, 6);
    const page = await open("record/jobs/j1");
    for (const [pattern, alter, text] of [
      [/\/proof/, (json) => json.path.reverse(), "the path does not lead from the row to the head"],
      [/\/proof/, (json) => json.path.pop(), "the path does not lead from the row to the head"],
      [/\/proof/, (json) => (json.row.digest = json.row.prev), "the proof is for another row"],
      [/\/history/, (json) => (json.rows[0].author = "apikey:lead"), "the row does not match its digest"],
    ]) {
      await shows(page.locator("main"), "Chain verifies", "head");
      await page.unrouteAll({ behavior: "ignoreErrors" });
      await page.route(pattern, async (route) => {
        const json = await (await route.fetch()).json();
        alter(json);
        await route.fulfill({ json });
      });
      await page.reload();
      await shows(page.getByRole("alert"), `The check against the head failed: ${text}`);
    }
    await page.unrouteAll({ behavior: "ignoreErrors" });
  });
}

gatewaySuite("history", (test) => [links, details, heads].forEach((define) => define(test)), { policy });
