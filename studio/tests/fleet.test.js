// What Fleet and Contention show of a real gateway's records.

import assert from "node:assert/strict";
import { REFUSED, RELEASE, agentsWho, confirm, leadWho, policyOf, putAll, quarrel } from "./fixtures.js";
import { button, card, eventually, field, gatewaySuite, link, lists, on, shows } from "./support.js";

gatewaySuite("fleet", (test) => {
  test("Fleet shows classes, tasks and refusals, and filters records", async ({ open, a, b }) => {
    await a.claim("jobs/slow", { lease_seconds: 1 });
    await quarrel(a, b);
    await a.put("jobs/j1", "status", "open", 0);
    await b.claim("jobs/j1");
    await a.refused("HELD").claim("jobs/j1");
    for (let attempt = 0; attempt < 2; attempt++) {
      const { version } = await a.claim("jobs/hard");
      await a.claim("jobs/hard", { lease_seconds: 0, expected_version: version });
    }
    await eventually(async () => assert.equal((await a.read("jobs/slow")).fields.work.state, "lapsed"));
    const page = await open("fleet/jobs");
    await lists(page.getByRole("navigation", { name: "Classes" }).getByRole("link"), ["jobs", "releases", "scraps"]);
    await shows(
      card(page, "Tasks"),
      "1 parked 1 lapsed 1 held",
      "hard work parked Parked after 2 attempts. No agent is offered it until it is retried.",
      /slow work lapsed apikey:agent\/a claimed it \d+ s ago; the lease ran out/,
      /j1 work held apikey:agent\/b claimed it \d+ s ago; the lease's end: in /,
    );
    await shows(
      card(page, "Latest refusals"),
      "agent/a could not claim work of j1 HELD agent/b was holding it",
      "agent/b could not write plan of j1 STALE expected v1, found v2, by agent/a",
      "write status of j1 STALE_PREMISE plan moved from v1 to v2",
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

  test("Fleet gives totals, and pages both ways", async ({ open, a }) => {
    const names = Array.from({ length: 60 }, (_, index) => `j${index + 10}`);
    await putAll(
      a,
      names.map((id) => [`jobs/${id}`, "note", id]),
    );
    const page = await open("fleet/jobs");
    const records = card(page, "Records");
    const seen = [];
    for (const range of ["1–25", "26–50", "51–60"]) {
      if (seen.length) await link(page, "Next page").click();
      await shows(records, "60 records", range);
      seen.push(await records.getByRole("rowheader").allInnerTexts());
    }
    assert.deepEqual(seen.flat().sort(), names);
    await page.reload();
    for (const earlier of [seen[1], seen[0]]) {
      await link(page, "Previous page").click();
      await lists(records.getByRole("rowheader"), earlier);
    }
  });

  test("a filter on an untyped field matches the text and the value that it spells", async ({ open, go, a }) => {
    const notes = { text: "1287", number: 1287, other: 1288, broken: "{half" };
    await putAll(
      a,
      Object.entries(notes).map(([id, value]) => [`jobs/${id}`, "note", value]),
    );
    const page = await open("fleet/jobs");
    for (const [value, ids] of [
      ["1287", ["number", "text"]],
      ["{half", ["broken"]],
    ]) {
      await go(page, `fleet/jobs?field=note&value=${encodeURIComponent(value)}`);
      await shows(card(page, "Records"), `${ids.length} matching record`, ...ids);
    }
    await go(page, "fleet/jobs?field=note&value=[1]");
    await shows(card(page, "Records"), "cannot compare lists or objects");
    await go(page, "fleet/jobs?field=nonesuch&value=1");
    await shows(card(page, "Records").getByRole("alert"), "nonesuch");
  });

  test("links name the record's life and the row, and a phone shows holders and codes whole", async ({
    open,
    go,
    a,
    b,
  }) => {
    await quarrel(a, b);
    await b.claim("jobs/j1");
    const { epoch } = await a.read("jobs/j1");
    const address = `#/record/jobs/j1?epoch=${encodeURIComponent(epoch)}`;
    const page = await open("fleet/jobs");
    await page.setViewportSize({ width: 375, height: 700 });
    const leadsTo = async (name, rest) =>
      assert.equal(
        await card(page, name).getByRole("link", { name: /j1$/ }).first().getAttribute("href"),
        address + rest,
      );
    const fits = async (locator) => {
      const { x, width } = await locator.boundingBox();
      assert.ok(x + width <= 375, `${locator} is cut off`);
    };
    await leadsTo("Tasks", "");
    await leadsTo("Records", "");
    await leadsTo("Latest refusals", "&seq=5");
    await fits(card(page, "Tasks").getByText("apikey:agent/b"));
    await fits(page.getByText("STALE_PREMISE"));
    await go(page, "contention/jobs");
    await fits(card(page, "By field").getByText("STALE_PREMISE"));
    const stale = card(page, "By field").getByRole("row", { name: "STALE_PREMISE" });
    assert.equal(await stale.getByRole("link").getAttribute("href"), `${address}&seq=4`);
  });

  test("a grant that has run out is expired on every screen", async ({ open, go, lead }) => {
    const grant = { value: {}, to: "apikey:agent/a", expires_seconds: 60, expected_version: 0 };
    await lead.post(RELEASE, "fields/permit/grant", { ...grant, based_on: [on("target", 0)] });
    const page = await open("fleet/releases", { prepare: (tab) => tab.clock.setSystemTime(Date.now() + 120_000) });
    for (const view of ["fleet/releases", `record/${RELEASE}`, `review/${RELEASE}?field=permit`]) {
      await go(page, view);
      await shows(page.locator("main"), view.startsWith("fleet") ? /r1.* expired/ : "expired for");
      assert.doesNotMatch(await page.locator("main").innerText(), /granted|Unspent|Revoke/, view);
    }
  });

  test("a list cuts no emoji", async ({ open, go, a }) => {
    const family = "👨‍👩‍👧";
    await a.put("jobs/j1", "plan", family.repeat(200), 0);
    await a.post(RELEASE, "requests", { field: "permit", value: { to: family.repeat(200) } });
    const page = await open("fleet/jobs");
    await shows(card(page, "Records"), `${family}…`);
    await go(page, "review");
    await shows(card(page, "Open requests"), `${family}…`);
  });

  test("the filter is a few presses of Tab away", async ({ open, a }) => {
    await a.claim("jobs/j1");
    const page = await open("fleet/jobs");
    await shows(card(page, "Tasks"), "j1");
    for (const key of ["Tab", "Enter", "Tab"]) await page.keyboard.press(key);
    assert.equal(await page.locator(":focus").getAttribute("aria-label"), "Filter by field");
  });

  test("Fleet and Record follow the feed", async ({ open, a, b }) => {
    const page = await open("fleet/jobs", { polls: false });
    await shows(card(page, "Records"), "This class has no records yet.");
    for (const version of [0, 1]) {
      await a.put("jobs/j1", "plan", `plan ${version}`, version);
      await shows(card(page, "Records"), `plan ${version}`);
    }
    await b.refused("STALE").put("jobs/j1", "plan", "mine", 0);
    await shows(card(page, "Latest refusals"), "agent/b could not write plan of j1 STALE");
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
    await shows(
      card(page, "By field"),
      /agent\/a plan \S*agent\/b STALE 1 jobs\/j1/,
      /agent\/b status \S*agent\/a STALE 1 jobs\/j2/,
    );
    await page.evaluate((later) => void (Date.now = () => later), Date.now() + 30 * 60_000);
    await link(page, "15m").click();
    await shows(page.locator("main"), "No write was refused for another's in the last 15m.");
    await link(page, "1h").click();
    await shows(card(page, "Between agents"), "3 of 4 refusals");
  });

  test("Contention attributes every refusal in one call, and blames nobody for a mistake", async ({ open, a, b }) => {
    const records = Array.from({ length: 150 }, (_, index) => `jobs/j${index}`);
    await putAll(
      a,
      records.map((record) => [record, "plan", "first", 0]),
    );
    await a.claim("jobs/j0");
    await Promise.all([
      ...records.map((record) => b.refused("STALE").put(record, "plan", "second", 0)),
      ...records.slice(0, 40).map(() => b.refused("HELD").claim("jobs/j0")),
    ]);
    await b.refused("STALE").put("jobs/j1", "plan", "from the future", 99);
    const calls = [];
    const page = await open("contention/jobs", {
      prepare: (page) => page.on("request", (sent) => calls.push(sent.url())),
    });
    await shows(card(page, "Between agents"), "190 of 191 refusals", "apikey:agent/a 190");
    await shows(card(page, "By field"), /agent\/a plan \S*agent\/b STALE 150 .*agent\/a work \S*agent\/b HELD 40 /);
    assert.equal(calls.filter((url) => /\/v1\/(?!whoami|classes)/.test(url)).length, 1);
  });
});

const CONTROLLED = policyOf({
  jobs: {
    fields: { work: { mode: "task", max_attempts: 1 } },
    roles: { lead: leadWho({ control: ["work"] }), agent: agentsWho({ claim: ["work"] }) },
  },
});

gatewaySuite(
  "parked tasks",
  (test) => {
    test("Fleet says why a task is parked, and its dialog outlives the row", async ({ open, lead, a }) => {
      const { version } = await a.claim("jobs/hard");
      await a.claim("jobs/hard", { lease_seconds: 0, expected_version: version, error: "out of disk" });
      const page = await open("fleet/jobs");
      await shows(card(page, "Tasks"), "Parked after 1 attempt.", "Last error: out of disk");
      await button(page, "Retry").click();
      await lead.post("jobs/hard", "fields/work/cancel", { evidence: "hopeless" });
      await shows(card(page, "Tasks"), "No task is held, lapsed or parked.");
      await confirm(page, "Retry task", { Reason: "the disk is larger now" });
      await shows(page.getByRole("alert"), REFUSED);
      await button(page, "Refresh").click();
      await shows(page.getByRole("dialog"), "cancelled");
      await confirm(page, "Retry task");
      await shows(card(page, "Records"), "hard free");
    });
  },
  { policy: CONTROLLED },
);
