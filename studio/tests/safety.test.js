// Text stays text, integers keep their digits, and a reader sees only its scope.

import assert from "node:assert/strict";
import { putAll } from "./fixtures.js";
import { button, card, cite, eventually, field, gatewaySuite, link, lists, on, pathOf, shows } from "./support.js";

const VALUE = '<script>alert("value")</script><img src=x onerror=alert(1)>';
const EVIDENCE = '"><script>alert("evidence")</script>';
// An id has no slash, so its script is left open. The rest means something in a URL.
const ID = "<script>alert(1)<img src=x onerror=alert(2)> ?a=b&c#%41+é";
const LARGEST = "9223372036854775807";
const SMALLEST = "-9223372036854775808";

gatewaySuite("safety", (test) => {
  test("markup in values, ids and evidence stays text on every screen", async ({ open, go, a, b }) => {
    const [job, release] = [`jobs/${ID}`, `releases/${ID}`];
    const evidence = EVIDENCE;
    await a.put(job, "plan", "plain", 0);
    const source = await a.put(job, "plan", VALUE, 1, { evidence });
    await b.refused("STALE").put(job, "plan", VALUE, 1, { evidence });
    await b.claim(job, { instance: "<script>instance" });
    await b.call("PUT", `records/${pathOf(job)}/checkpoint`, { document: { "<script>key": 1 } });
    await a.put(release, "target", VALUE, 0, { evidence, cites: [cite(source)], based_on: [on("plan", 2, job)] });
    const { request } = await a.post(release, "requests", { field: "permit", value: { "<script>": 1 }, evidence });
    const page = await open("fleet/jobs");
    const staysText = async (...texts) => {
      await shows(page.locator("main"), ...texts);
      assert.equal(await page.locator("main :is(script, img)").count(), 0);
    };
    await staysText(ID, VALUE, "<script>instance");
    await link(card(page, "Records"), ID).click();
    await staysText(job, VALUE, EVIDENCE);
    for (const [view, ...texts] of [
      [`record/${pathOf(job)}?tab=blame&field=plan`, "Blame", "STALE put plan", VALUE, EVIDENCE],
      [`record/${pathOf(job)}?tab=checkpoints`, "<script>key"],
      [`impact/${pathOf(job)}?field=plan`, release],
      ["contention/jobs", "By field", job],
      ["review", release, '{"<script>":1}'],
      [`review/${pathOf(release)}?request=${request}`, `Source ${job}`, VALUE, EVIDENCE],
      [`fleet/${encodeURIComponent("<script>")}`, "NOT_FOUND"],
    ]) {
      await go(page, view);
      await staysText(...texts);
    }
  });

  test("the ids that a URL's path cannot hold open like any other", async ({ open, go, a }) => {
    const ids = [".", "..", "history"];
    await putAll(
      a,
      ids.map((id) => [`releases/${id}`, "target", `to ${id}!`, 0]),
    );
    const page = await open("review");
    await shows(page.locator("main"), ...ids.map((id) => `releases/${id} `));
    for (const id of ids) {
      await go(page, `record/releases/${id}?seq=1`);
      await shows(card(page, "Selected write"), `to ${id}!`);
      await shows(page.locator("main"), "Chain verifies", "Covered by");
      await link(page, "Blame of target").click();
      await shows(card(page, "Blame"), `to ${id}!`);
      await link(page, "v1").click();
      await shows(page.locator(".chosen-node"), `releases/${id} `);
    }
  });

  test("the page's policy is strict, and Chromium enforces it", async ({ open, faults }) => {
    const page = await open("fleet");
    const policy = (await page.reload()).headers()["content-security-policy"];
    assert.match(policy, /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
    assert.doesNotMatch(policy, /unsafe|\*|https?:|data:/);
    await assert.rejects(
      page.evaluate(() => (document.body.innerHTML = "<b>markup</b>")),
      /TrustedHTML/,
    );
    // This also shows that the other tests would notice a violation.
    await eventually(() => assert.deepEqual(faults, ["require-trusted-types-for"]));
    faults.pop();
  });

  test("64-bit integers are shown, filtered and written back exactly", async ({ open, go, a }) => {
    await a.text("PUT", "records/jobs/j1/fields/count", `{"value":${LARGEST}}`);
    await a.text("PUT", "records/jobs/j2/fields/count", '{"value":9223372036854775806}');
    await a.text("PUT", "records/jobs/j1/fields/note", `{"value":{"ids":[${SMALLEST},9007199254740993]}}`);
    await a.text("POST", "records/releases/r1/requests", `{"field":"budget","value":${LARGEST}}`);
    const page = await open(`fleet/jobs?field=count&value=${LARGEST}`);
    await shows(card(page, "Records"), LARGEST);
    await lists(card(page, "Records").getByRole("rowheader"), ["j1"]);
    await link(page, "j1").click();
    await shows(field(page, "count"), LARGEST);
    await shows(field(page, "note"), `{"ids":[${SMALLEST},9007199254740993]}`);

    await go(page, "review/releases/r1?request=1");
    await shows(card(page, "Request for budget"), LARGEST);
    await button(page, "Accept").click();
    await shows(page.locator("main"), "Accepted.");
    assert.match(await a.text("GET", "records/releases/r1/fields/budget"), new RegExp(`"value":${LARGEST},`));

    await go(page, "review/releases/r1?field=permit");
    await page.getByLabel("For the identity").fill("apikey:agent/a");
    await page.getByLabel("The exact action").fill("{pay");
    await button(page, "Grant").click();
    await shows(page.getByRole("alert"), "The value is not valid JSON");
    await page.getByLabel("The exact action").fill(`{"pay": ${SMALLEST}}`);
    await button(page, "Grant").click();
    await shows(page.locator("main"), "Granted.");
    const spend = await a.call("POST", "records/releases/r1/fields/permit/spend", `{"value":{"pay":${SMALLEST}}}`);
    assert.equal(spend.state, "spent");
  });

  test("a narrow reader sees its one field, and nothing else", async ({ open, go, a, b }) => {
    await a.put("jobs/j1", "plan", "SECRET plan", 0, { evidence: "SECRET reason" });
    await a.put("jobs/j1", "status", "open", 0, { based_on: [on("plan", 1)] });
    await b.refused("STALE").put("jobs/j1", "plan", "SECRET attempt", 0);
    await b.put("releases/r1", "target", "SECRET target", 0, { based_on: [on("status", 1, "jobs/j1")] });
    await b.call("PUT", "records/jobs/j1/checkpoint", { document: { note: "SECRET checkpoint" } });
    const page = await open("fleet", { as: "guest" });
    await lists(page.getByRole("navigation", { name: "Classes" }).getByRole("link"), ["jobs"]);
    await eventually(async () => {
      const columns = await card(page, "Records").getByRole("columnheader").allTextContents();
      assert.deepEqual(columns, ["Record", "status", "Created"]);
    });
    for (const [view, ...texts] of [
      ["fleet/jobs", "j1 open", "Nobody has been refused lately."],
      ["record/jobs/j1", "open apikey:agent/a", "Verifying needs read on every field", "may not read the whole record"],
      ["record/jobs/j1?at=1", "as it stood at version 1", "unwritten"],
      ["record/jobs/j1?tab=blame&field=plan", "SCOPE_DENIED"],
      ["record/jobs/j1?tab=checkpoints", "There is no checkpoint that you may read."],
      ["impact/jobs/j1?field=status", "in fields that you may not read"],
      ["contention/jobs", "No write was refused"],
      ["review/jobs/j1", "nothing for you to decide"],
      ["record/releases/r1", "SCOPE_DENIED"],
      ["review", "No request is open.", "No result waits for you."],
    ]) {
      await go(page, view);
      await shows(page.locator("main"), ...texts);
      assert.doesNotMatch(await page.content(), /SECRET|agent\/b/, view);
    }
  });

  test("a token leaves the address, stays in its tab, and is gone after signing out", async (t) => {
    await t.a.put("jobs/j1", "plan", "private", 0);
    const page = await t.open("record/jobs/j1");
    await shows(field(page, "plan"), "private");
    assert.doesNotMatch(page.url(), /token|s3c/);
    assert.deepEqual(await page.evaluate(() => [localStorage.length, document.cookie]), [0, ""]);
    await shows((await t.visit(page.url())).locator("main"), "Sign in");
    await button(page, "Sign out").click();
    await page.getByLabel("Token").waitFor();
    assert.doesNotMatch(
      await page.evaluate(() => JSON.stringify(sessionStorage) + document.body.innerText),
      /s3c|priv/,
    );
  });
});
