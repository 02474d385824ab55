// What Record and Impact show of a real gateway's records.

import assert from "node:assert/strict";
import { quarrel } from "./fixtures.js";
import { button, card, eventually, field, gatewaySuite, link, lists, on, shows } from "./support.js";

gatewaySuite("screens", (test) => {
  test("Record shows fields, the timeline, blame, the past and checkpoints", async ({ open, a, b }) => {
    await quarrel(a, b);
    await b.call("PUT", "records/jobs/j1/checkpoint", { document: { text: "ask a" } });
    const page = await open("record/jobs/j1");
    await shows(field(page, "plan"), "restart the database apikey:agent/a shared-secret", "the cache was fine");
    await shows(field(page, "note"), "restarting", "outdated plan moved from v1 to v2");
    await shows(page.locator("main"), "Chain verifies: 6 rows");
    const timeline = card(page, "Timeline");
    await shows(timeline.getByRole("list", { name: "Agents" }), /agent\/a.*agent\/b/);
    const counts = [".write.applied", ".write.refused", "path.premise.held", "path.premise.broke"];
    assert.deepEqual(await Promise.all(counts.map((kind) => timeline.locator(kind).count())), [4, 2, 1, 1]);
    await timeline.getByRole("link", { name: /STALE_PREMISE/ }).click();
    await shows(card(page, "Selected write"), "STALE_PREMISE", "resolved", "Based on plan@1");

    await page.getByRole("slider").focus();
    await page.keyboard.press("ArrowLeft");
    await shows(card(page, "Fields"), "as it stood at version 2", "restart the cache", "restarting");
    await page.keyboard.press("ArrowLeft");
    await shows(field(page, "note"), "unwritten");
    await page.reload();
    await shows(card(page, "Fields"), "as it stood at version 1");
    await link(page, "Back to now").click();
    await shows(field(page, "plan"), "restart the database");

    await link(page, "Blame of plan").click();
    await lists(card(page, "Blame").locator("del"), ["cache"]);
    await lists(card(page, "Blame").locator("ins"), ["database"]);
    await shows(card(page, "Blame"), "it is full", "STALE_PREMISE put status");
    await link(page, "Checkpoints").click();
    await shows(card(page, "Checkpoints"), "role agent had read to version 3 ask a", "apikey:agent/b");
  });

  test("Impact walks both ways, across records", async ({ open, a, b }) => {
    await quarrel(a, b);
    await a.put("releases/r1", "target", "eu", 0, { based_on: [on("note", 1, "jobs/j1")] });
    const page = await open("record/jobs/j1");
    await link(page, "Impact of note").click();
    await shows(page.locator(".premise-node"), "plan@1", "jobs/j1", "agent/a");
    await shows(page.locator(".dependent-node"), "target@1", "releases/r1");
    await page.locator(".premise-node").click();
    await lists(page.locator(".dependent-node b"), ["note@1", "target@1"]);
    await page.getByLabel("Version").fill("2");
    await button(page, "Show").click();
    await shows(page.locator(".chosen-node"), "plan@2");
    assert.equal(await page.locator(".dependent-node").count(), 0);
  });

  test("a restored store shows only the versions that there have been", async ({ gateway, open, a, b }) => {
    const append = (value) => a.post("jobs/j1", "fields/log", { value });
    await a.put("jobs/j1", "plan", "restart the cache", 0);
    for (let step = 0; step < 6; step++) await append(`step ${step}`);
    const before = await a.claim("jobs/j1");
    await b.labelled("run").read("jobs/j1");
    await gateway.restore();
    const released = (await a.read("jobs/j1")).record_version;
    await b.labelled("run").refused("STALE_PREMISE").put("jobs/j1", "note", "restarting");
    const plan = await a.put("jobs/j1", "plan", "restart the database", 1);
    const entry = await append("restored");
    assert.ok(plan.version > 1e15);

    const page = await open("record/jobs/j1?seq=10");
    await shows(card(page, "Selected write"), "STALE_PREMISE", "the gateway no longer had what its author had read");
    await shows(page.locator("main"), "Chain verifies: 12 rows");
    await shows(field(page, "log"), `#${entry.version} restored`, /2 earlier entries$/);
    await shows(card(page, "Timeline").getByRole("list", { name: "Agents" }), "kslate:restore");
    assert.match(await page.getByRole("link", { name: /^11: put plan/ }).textContent(), /^plan v…\d{4}$/);
    await page.getByRole("slider").focus();
    for (const [version, text] of [
      [plan.record_version, "restart the database"],
      [released, "restart the cache"],
      [before.record_version, "held apikey:agent/a claimed it"],
    ]) {
      await page.keyboard.press("ArrowLeft");
      await shows(card(page, "Fields"), `as it stood at version ${version}.`, text);
    }

    await link(page, "Blame of plan").click();
    await lists(card(page, "Blame").locator("del"), ["cache"]);
    await link(card(page, "Blame"), `v${plan.version}`).click();
    await shows(page.locator(".chosen-node"), `plan@${plan.version}`);
    const suggested = () => page.locator("datalist option").evaluateAll((all) => all.map(({ value }) => value));
    await eventually(async () => assert.deepEqual(await suggested(), [String(plan.version), "1", "0"]));
    await page.getByLabel("Version").fill("1");
    await button(page, "Show").click();
    await lists(page.locator(".chosen-node b"), ["plan@1"]);
  });

  test("a record of 100,000 rows opens with the requests and the bytes of a small one", async ({ open, a }) => {
    const load = async (id, transactions) => {
      const writes = Array(64).fill({ op: "append", record: `jobs/${id}`, field: "log", value: "a step" });
      const body = JSON.stringify({ writes });
      await a.put(`jobs/${id}`, "plan", "the first row", 0);
      let left = transactions;
      const fill = async () => {
        while (left-- > 0) await a.text("POST", "transactions", body);
      };
      await Promise.all(Array.from({ length: 8 }, fill));
      const sizes = new Map();
      const measure = async (route) => {
        const response = await route.fetch();
        const request = route.request().url().split("/v1/")[1].replace(id, "ID");
        sizes.set(request.replace(/(epoch|seq)=\w+/g, "$1"), (await response.body()).length);
        await route.fulfill({ response });
      };
      const prepare = (page) => page.route(/\/v1\/(?!watch)/, (route) => measure(route).catch(() => route.abort()));
      const page = await open(`record/jobs/${id}`, { polls: false, prepare });
      await shows(field(page, "plan"), "the first row");
      await shows(field(page, "log"), `#${transactions * 64} a step`);
      await shows(card(page, "Head"), "Covered by");
      await eventually(() => assert.ok(sizes.has("classes/jobs")));
      return { page, sizes };
    };
    const small = await load("small", 2);
    await shows(small.page.locator("main"), "Chain verifies: 129 rows");
    const large = await load("large", 1563);
    await button(large.page, "Verify 100,033 rows").waitFor();
    // Verifying reads every row, so only the small one does it unasked.
    assert.ok(small.sizes.delete("records/jobs/ID/verify?epoch"));
    assert.deepEqual([...large.sizes.keys()].sort(), [...small.sizes.keys()].sort());
    // A proof grows with the logarithm of the store's size.
    for (const [request, bytes] of large.sizes)
      assert.ok(bytes <= small.sizes.get(request) * (request.includes("/proof") ? 2 : 1.1), request);
    assert.ok([...large.sizes.values()].reduce((sum, bytes) => sum + bytes) < 100_000);
    await link(large.page, "Older").click();
    await large.page.getByRole("link", { name: /^99973: append log/ }).waitFor();
    await button(large.page, "Verify 100,033 rows").waitFor();
  });
});
