// What each screen shows of a real gateway's records.

import assert from "node:assert/strict";
import { button, card, eventually, field, gatewaySuite, link, lists, on, shows } from "./support.js";

/** Agent b writes a note on a's plan; a replaces the plan; two writes by b are refused for it. */
async function quarrel(a, b) {
  await a.put("jobs/j1", "plan", "restart the cache", 0, { evidence: "it is full" });
  await b.put("jobs/j1", "note", "restarting", undefined, { based_on: [on("plan", 1)] });
  await a.put("jobs/j1", "plan", "restart the database", 1, { evidence: "the cache was fine" });
  await b.refused("STALE_PREMISE").put("jobs/j1", "status", "resolved", 0, { based_on: [on("plan", 1)] });
  await b.refused("STALE").put("jobs/j1", "plan", "wait", 1);
}

gatewaySuite("screens", (test) => {
  test("Fleet shows classes, tasks and refusals, and filters records", async ({ open, a, b }) => {
    await a.claim("jobs/slow", { lease_seconds: 1 });
    await quarrel(a, b);
    await a.put("jobs/j1", "status", "open", 0);
    await b.claim("jobs/j1");
    for (let attempt = 0; attempt < 2; attempt++) {
      const { version } = await a.claim("jobs/hard");
      await a.claim("jobs/hard", { lease_seconds: 0, expected_version: version });
    }
    await eventually(async () => assert.equal((await a.read("jobs/slow")).fields.work.state, "lapsed"));
    const page = await open("fleet/jobs");
    await lists(page.getByRole("navigation", { name: "Classes" }).getByRole("link"), ["jobs", "releases", "scraps"]);
    await shows(
      card(page, "Tasks"),
      "hard work parked",
      /slow work lapsed \S+ – /,
      /j1 work held apikey:agent\/b \d+ s in /,
    );
    await shows(
      card(page, "Recent refusals"),
      "j1 apikey:agent/b put plan STALE expected v1, found v2",
      "put status STALE_PREMISE plan moved from v1 to v2",
    );
    await shows(card(page, "Records"), "restart the database", "restarting outdated");
    const ids = card(page, "Records").getByRole("rowheader");
    assert.equal(await ids.count(), 3);
    await page.getByLabel("Filter by field").selectOption("status");
    await page.getByLabel("Value").selectOption("open");
    await lists(ids, ["j1"]);
    await page.reload();
    await lists(ids, ["j1"]);
    await page.getByLabel("Value").selectOption("resolved");
    await shows(card(page, "Records"), "No record matches this filter.");
    await page.getByLabel("Filter by field").selectOption("work");
    await page.getByLabel("Value").selectOption("parked");
    await lists(ids, ["hard"]);
  });

  test("Fleet pages through many records", async ({ open, a }) => {
    const names = Array.from({ length: 30 }, (_, index) => `j${index + 10}`);
    const writes = names.map((id) => ({ op: "put", record: `jobs/${id}`, field: "note", value: id }));
    await a.call("POST", "transactions", { writes });
    const page = await open("fleet/jobs");
    const ids = card(page, "Records").getByRole("rowheader");
    await link(page, "Next page").waitFor();
    const first = await ids.allInnerTexts();
    await link(page, "Next page").click();
    await link(page, "First page").waitFor();
    assert.deepEqual([...first, ...(await ids.allInnerTexts())].sort(), names);
  });

  test("Fleet and Record follow the feed", async ({ open, a, b }) => {
    const page = await open("fleet/jobs", { polls: false });
    await shows(card(page, "Records"), "This class has no records yet.");
    for (const version of [0, 1]) {
      await a.put("jobs/j1", "plan", `plan ${version}`, version);
      await shows(card(page, "Records"), `plan ${version}`);
    }
    await b.refused("STALE").put("jobs/j1", "plan", "mine", 0);
    await shows(card(page, "Recent refusals"), "apikey:agent/b put plan STALE");
    await link(card(page, "Records"), "j1").click();
    for (const version of [2, 3]) {
      await a.put("jobs/j1", "plan", `plan ${version}`, version);
      await shows(field(page, "plan"), `plan ${version}`);
    }
    await shows(page.locator("main"), "Chain verifies: 5 rows");
  });

  test("Contention counts whose writes refused whose, in the chosen period", async ({ open, a, b }) => {
    await quarrel(a, b);
    await b.put("jobs/j2", "status", "open", 0);
    await a.refused("STALE").put("jobs/j2", "status", "resolved", 0);
    await a.refused("MALFORMED").put("jobs/j2", "status", "nobody's fault", 1);
    const page = await open("contention/jobs");
    await shows(card(page, "Between agents"), "3 of 4 refusals");
    await shows(card(page, "By field"), /agent\/a plan \S*agent\/b 2 jobs\/j1.*agent\/b status \S*agent\/a 1 jobs\/j2/);
    await page.evaluate((later) => void (Date.now = () => later), Date.now() + 30 * 60_000);
    await link(page, "15m").click();
    await shows(page.locator("main"), "No write was refused for another's in the last 15m.");
    await link(page, "1h").click();
    await shows(card(page, "Between agents"), "3 of 4 refusals");
  });
});
