// Values and their diffs, in any script and at any length.

import assert from "node:assert/strict";
import { putAll } from "./fixtures.js";
import { button, card, field, gatewaySuite, link, lists, shows } from "./support.js";

const FAMILY = "👨‍👩‍👧";
const BLAME = "record/jobs/j1?tab=blame&field=note";

const putNotes = (client, values) =>
  putAll(
    client,
    values.map((value) => ["jobs/j1", "note", value]),
  );

gatewaySuite("values", (test) => {
  test("a diff shows a change of type, and goes by words in any script", async ({ open, go, a }) => {
    const pairs = [
      ["1", 1, '"1"', "1"],
      [`we ${FAMILY}`, "we 👨‍👩‍👦", FAMILY, "👨‍👩‍👦"],
      ["перезапусти базу", "перезапусти базы", "базу", "базы"],
      ["שלום עולם", "שלום עולמי", "עולם", "עולמי"],
      ["أعد تشغيل الخادم", "أعد تشغيل الخوادم", "الخادم", "الخوادم"],
    ];
    await putNotes(
      a,
      pairs.flatMap((pair) => pair.slice(0, 2)),
    );
    const page = await open(BLAME);
    for (const [index, [, , removed, added]] of pairs.entries()) {
      const entry = page.locator(".blame > li").filter({ has: link(page, `v${2 * index + 2}`) });
      await lists(entry.locator("del, ins"), [removed, added]);
    }
    assert.equal(await page.locator(".diff:dir(rtl)").count(), 3);
    await go(page, "record/jobs/j1");
    await shows(field(page, "note").locator(".value:dir(rtl)"), "الخوادم");
  });

  test("a long value folds between words and graphemes", async ({ open, a }) => {
    await a.put("jobs/j1", "note", FAMILY.repeat(2001));
    await a.put("jobs/j1", "plan", "сервер ".repeat(300), 0);
    const page = await open("record/jobs/j1");
    await lists(field(page, "note").locator(".value"), [`${FAMILY.repeat(2000)}…`]);
    await shows(field(page, "plan").locator(".value"), /^(сервер ){285}…$/);
    await button(field(page, "note"), "Show all").click();
    await lists(field(page, "note").locator(".value"), [FAMILY.repeat(2001)]);
  });

  test("Blame folds unchanged lines, and compares the last version of a page", async ({ open, a }) => {
    const lines = Array.from({ length: 1000 }, (_, index) => `line ${index}`).join("\n");
    const steps = Array.from({ length: 49 }, (_, index) => `step ${index}`);
    await putNotes(a, [...steps, "step last", lines, lines.replace("line 900", "line nine")]);
    const page = await open(BLAME);
    const entries = page.locator(".blame > li");
    await shows(entries.first(), "Show 897 unchanged lines line 897", "line 903 Show 96 unchanged lines");
    await lists(entries.first().locator("mark"), ["900", "nine"]);
    await button(page, "Show 96 unchanged lines").click();
    await shows(entries.first(), "line 999");
    await lists(entries.last().locator("del, ins"), ["1", "2"]);
  });

  test("Blame compares long values once, as they come into view", async ({ open, a }) => {
    const essay = (version) => Array.from({ length: 700 }, (_, word) => (word % 50 ? "word" : `v${version}`)).join(" ");
    await putNotes(
      a,
      Array.from({ length: 20 }, (_, version) => essay(version)),
    );
    const countSplits = () => {
      const { segment } = Intl.Segmenter.prototype;
      window.splits = [];
      Intl.Segmenter.prototype.segment = function (text) {
        window.splits.push(text);
        return segment.call(this, text);
      };
    };
    const page = await open(BLAME, { prepare: (tab) => tab.addInitScript(countSplits) });
    const splitsOf = (version) =>
      page.evaluate((text) => window.splits.filter((one) => one === text).length, essay(version));
    await page.locator(".blame > li").first().locator("ins").first().waitFor();
    await a.refused("MALFORMED").put("jobs/j1", "note", "refused", 1);
    await shows(card(page, "Blame"), "MALFORMED");
    assert.deepEqual([await splitsOf(19), await splitsOf(2)], [1, 0]);
    await link(page, "v3").scrollIntoViewIfNeeded();
    await page.locator("ins", { hasText: /^v2$/ }).first().waitFor();
  });
});
