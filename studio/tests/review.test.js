// A decision rests on exactly what its reviewer saw.

import assert from "node:assert/strict";
import { REFUSED, RELEASE, changes, press } from "./fixtures.js";
import { button, card, cite, eventually, field, gatewaySuite, link, lists, shows } from "./support.js";

const MOVED = "This has changed since you opened it.";

gatewaySuite("review", (test) => {
  test("an overtaken review is refused, shows what changed, and succeeds after a refresh", async (t) => {
    const { open, lead, a } = t;
    await a.put(RELEASE, "target", "shop in europe", 0);
    const page = await open("review", { polls: false });
    await card(page, "Results that wait for a decision")
      .getByRole("row", { name: "approved" })
      .getByRole("link")
      .click();
    await shows(field(page, "target"), "shop in europe");
    await page.getByLabel("Evidence").fill("asia is fine");
    await a.put(RELEASE, "target", "shop in asia", 1, { evidence: "less traffic" });
    await button(page, "Accept").click();
    await shows(page.getByRole("alert"), REFUSED, "STALE_BASIS");
    await shows(changes(page), "releases/r1 target v1 → v2", "apikey:agent/a", "less traffic");
    await lists(changes(page).locator("del, ins"), ["europe", "asia"]);
    assert.equal((await lead.read(RELEASE)).fields.approved.version, 0);

    await button(page, "Refresh").click();
    await shows(field(page, "target"), "shop in asia");
    await button(page, "Accept").click();
    await shows(page.locator("main"), "Accepted.");
    const { value, author, evidence } = (await lead.read(RELEASE)).fields.approved;
    assert.deepEqual([value, author, evidence], [true, "apikey:lead", "asia is fine"]);
    await link(page, "← All that waits").click();
    // The permit can be requested, and has not been.
    await shows(card(page, "Results that wait for a decision"), "No result waits for you.");
  });

  test("news of a changed source never swaps the basis", async ({ open, lead, a }) => {
    const source = await a.put("jobs/j1", "plan", "tested", 0);
    await a.put(RELEASE, "target", "eu", 0, { cites: [cite(source)] });
    const { basis } = await lead.call("GET", `views/${RELEASE}`);
    const page = await open(`review/${RELEASE}?field=approved`);
    await shows(card(page, "Source jobs/j1"), "current", "tested");
    await page.getByLabel("Evidence").fill("half a thought");
    await a.put("jobs/j1", "plan", "broken", 1);
    await shows(page.locator("main"), MOVED);
    assert.doesNotMatch(await page.locator("main").innerText(), /broken/);
    // Nor does a refusal: the second attempt is refused too.
    for (const name of ["Decline", "Accept"]) {
      const sent = await press(page, name);
      assert.deepEqual([sent.basis, sent.evidence], [basis, "half a thought"]);
      await shows(changes(page), "jobs/j1 plan v1 → v2");
    }
    assert.equal((await lead.read(RELEASE)).fields.approved.version, 0);
    await button(page, "Refresh").click();
    await shows(card(page, "Source jobs/j1"), "stale", "broken");
    await button(page, "Decline").click();
    await shows(page.locator("main"), "Declined.");
    assert.equal((await lead.read(RELEASE)).fields.approved.value, false);
  });

  test("sources are labelled current, stale or missing", async ({ open, lead, a }) => {
    const rows = [];
    for (const record of ["jobs/kept", "jobs/moved", "scraps/gone"]) rows.push(await a.put(record, "note", "first"));
    await a.put(RELEASE, "target", "eu", 0, { cites: rows.map(cite) });
    await a.put("jobs/moved", "note", "second");
    await eventually(() => lead.refused("NOT_FOUND").read("scraps/gone"));
    const page = await open("review");
    const row = page.getByRole("row", { name: "approved" });
    await shows(row, "1 current", "1 stale", "1 missing");
    await row.getByRole("link").click();
    await shows(card(page, "Source jobs/kept"), "current", "first");
    await shows(card(page, "Source jobs/moved"), "stale", "second");
    await shows(card(page, "Source scraps/gone"), "missing");
    await button(page, "Accept").click();
    await shows(page.locator("main"), "Accepted.");
  });

  test("one request is accepted, and another is overtaken and then declined", async ({ open, a, b }) => {
    const first = await a.post(RELEASE, "requests", { field: "budget", value: 5, evidence: "five machines" });
    const second = await b.post(RELEASE, "requests", { field: "budget", value: 900 });
    const page = await open("review");
    const requests = card(page, "Open requests");
    await shows(requests, "budget = 5 apikey:agent/a", "budget = 900 apikey:agent/b");
    await requests.getByRole("link").first().click();
    await shows(page.locator("main"), "five machines", "The record does not exist yet.");
    await button(page, "Accept").click();
    await shows(page.locator("main"), "Accepted.");
    await shows(field(page, "budget"), "5");
    await shows(card(page, "Request for budget"), "accepted");
    assert.doesNotMatch(await page.locator("main").innerText(), /does not exist|open/);
    const accepted = await a.read(RELEASE, `/requests/${first.request}`);
    assert.deepEqual([accepted.state, accepted.answer.value], ["accepted", 5]);

    await link(page, "← All that waits").click();
    await requests.getByRole("link").click();
    await shows(card(page, "Request for budget"), "900");
    await b.put(RELEASE, "target", "everywhere", 0);
    await button(page, "Decline").click();
    await shows(page.getByRole("alert"), REFUSED, "everywhere");
    await button(page, "Refresh").click();
    await shows(field(page, "target"), "everywhere");
    await page.getByLabel("Evidence").fill("too many");
    await button(page, "Decline").click();
    await shows(page.locator("main"), "Declined.");
    const declined = await b.read(RELEASE, `/requests/${second.request}`);
    assert.deepEqual([declined.state, declined.answer.evidence], ["declined", "too many"]);
    await link(page, "← All that waits").click();
    await shows(requests, "No request is open.");
  });

  test("a request is refused if its record came into being meanwhile", async ({ open, a }) => {
    const { request } = await a.post(RELEASE, "requests", { field: "budget", value: 5 });
    const page = await open(`review/${RELEASE}?request=${request}`);
    await shows(card(page, "Record"), "The record does not exist yet.");
    await a.put(RELEASE, "target", "unseen", 0);
    await button(page, "Accept").click();
    await shows(page.getByRole("alert"), REFUSED, "target v0 → v1 unseen");
    assert.equal((await a.read(RELEASE, `/requests/${request}`)).state, "open");
  });

  test("a request that someone else declined meanwhile says so", async ({ open, lead, a }) => {
    const { request } = await a.post(RELEASE, "requests", { field: "budget", value: 5 });
    const page = await open(`review/${RELEASE}?request=${request}`);
    await shows(card(page, "Request for budget"), "open");
    await lead.post(RELEASE, `requests/${request}/decline`, { evidence: "not today" });
    await button(page, "Accept").click();
    await shows(page.getByRole("alert"), "ALREADY_ANSWERED");
    await shows(changes(page), "The request is declined", "not today");
    await button(page, "Refresh").click();
    await shows(card(page, "Request for budget"), "declined", "not today");
    assert.equal(await button(page, "Accept").count(), 0);
  });

  test("a grant rests on the versions shown of the fields that it depends on", async ({ open, a }) => {
    const action = { deploy: "shop" };
    await a.put(RELEASE, "target", "eu", 0);
    const { request } = await a.post(RELEASE, "requests", { field: "permit", value: action });
    const page = await open(`review/${RELEASE}?request=${request}`);
    await shows(card(page, "Request for permit"), "lapses if any of these changes: target@1");
    await page.getByLabel("For the identity").press("Enter");
    await a.put(RELEASE, "target", "us", 1);
    assert.deepEqual((await press(page, "Grant")).based_on, [{ field: "target", version: 1 }]);
    await shows(page.getByRole("alert"), REFUSED, "target v1 → v2");
    await button(page, "Refresh").click();
    await shows(card(page, "Request for permit"), "target@2");
    assert.deepEqual((await press(page, "Grant")).based_on, [{ field: "target", version: 2 }]);
    await shows(page.locator("main"), "Granted.");
    const { state, to, value } = (await a.read(RELEASE)).fields.permit;
    assert.deepEqual([state, to, value], ["granted", "apikey:agent/a", action]);

    await shows(field(page, "permit"), "granted");
    await a.put(RELEASE, "target", "asia", 2);
    await a.refused("STALE_PREMISE").post(RELEASE, "fields/permit/spend", { value: action });
    await button(page, "Refresh").click();
    await shows(field(page, "permit"), "outdated", "from v2 to v3");
  });

  test("a reader who may not decide is offered no decision", async ({ open, a }) => {
    const { request } = await a.post(RELEASE, "requests", { field: "budget", value: 5 });
    const page = await open(`review/${RELEASE}?request=${request}`, { as: "agent/b" });
    await shows(card(page, "Request for budget"), "Your roles do not let you decide this.");
    assert.equal(await page.locator("main").getByRole("button").count(), 0);
  });
});
