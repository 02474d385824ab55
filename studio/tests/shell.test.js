// What stands around every screen: signing in, search, being live, and the place on the page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { allWho, policyOf, putAll } from "./fixtures.js";
import { Project } from "./keystone_project.js";
import {
  browserSuite,
  button,
  card,
  eventually,
  field,
  gatewaySuite,
  link,
  lists,
  program,
  shows,
  tokenOf,
} from "./support.js";

const roles = { all: allWho({ write: ["*"] }) };
const POLICY = policyOf({
  jobs: { fields: { title: { mode: "soft" } }, roles },
  notes: { fields: { text: { mode: "soft" } }, roles },
});

const addJobs = (client, titles) =>
  putAll(
    client,
    Object.entries(titles).map(([id, title]) => [`jobs/${id}`, "title", title]),
  );
const numbered = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`j${index}`, "A chore"]));
const refusal = (status, error) => (route) => route.fulfill({ status, json: { error, message: "no" } });
const box = (page) => page.getByRole("searchbox");
const hits = (page) => page.locator(".hit-name");

function signingIn(test) {
  test("`init` and `serve` print Studio's address", async ({ folder, gateway, visit }) => {
    const told = execFileSync(program("kslate"), ["init"], {
      cwd: mkdtempSync(`${folder}/`),
      env: {},
      encoding: "utf8",
    });
    assert.match(told, /http:\/\/127\.0\.0\.1:8080\/studio\//);
    const { studio } = JSON.parse(gateway.lines.find((line) => line.includes('"listening"')));
    await shows((await visit(studio)).locator("main"), "Sign in");
  });

  test("sign-in takes a token as it is pasted, and explains one that cannot be", async ({ visit, gateway }) => {
    const token = tokenOf("lead");
    const page = await visit(`${gateway.url}/studio/#/fleet?token=s3cret…`);
    await shows(page.getByRole("alert"), "cut short");
    const submit = async (text) => {
      await page.getByLabel("Token").fill(text);
      await button(page, "Sign in").click();
    };
    await submit("s3\u200bcret");
    await shows(page.getByRole("alert"), "U+200B");
    await page.reload();
    for (const text of [`KSLATE_APIKEY=${token}`, ` export KSLATE_APIKEY='${token}' `, `Bearer ${token}`]) {
      await submit(text);
      await button(page, "Sign out").click();
    }
    await page.goto(`${gateway.url}/studio/#/fleet?token=é`);
    await shows(page.getByRole("alert"), "U+00E9");
  });
}

function searching(test) {
  test("search finds ids and titles in every class, by keyboard and by address", async ({ open, a }) => {
    await addJobs(a, { a1: "Mend the LOGIN page", "login-2": "Second", other: "Unrelated", ...numbered(25) });
    await a.put("notes/login", "text", "a note");
    const page = await open("fleet/jobs");
    await box(page).waitFor();
    await page.keyboard.type("/login");
    const all = ["notes/login", "jobs/login-2", "jobs/a1"];
    await lists(hits(page), all);
    await shows(card(page, "Results"), "3 records", "Mend the LOGIN page");
    for (const key of ["Enter", "ArrowDown", "Enter"]) await page.keyboard.press(key);
    await shows(field(page, "title"), "Second");
    assert.match(page.url(), /#\/record\/jobs\/login-2\?epoch=./);
    await page.goBack();
    await shows(page.locator("h1"), "Search");
    await page.reload();
    await lists(hits(page), all);
    assert.equal(await box(page).inputValue(), "login");
    await box(page).fill("jobs/login");
    await lists(hits(page), all.slice(1));
    await box(page).fill("chore");
    await shows(card(page, "Results"), "The first 20 records");
    await link(page, "More in jobs").click();
    await shows(card(page, "Results"), "25 records");
    await page.goBack();
    await shows(card(page, "Results"), "The first 20 records");
    await page.goBack();
    await shows(card(page, "Records"), "28 records");
  });

  test("a long search shows ids first, then its progress, and stops for new text", async ({ open, a }) => {
    await addJobs(a, { slow: "By id", quick: "Another" });
    const page = await open("search");
    // The tenth page never comes.
    let pages = 0;
    await page.route(/records\/jobs\?.*contains.*slow/, async (route) => {
      if (++pages < 10) await route.fulfill({ json: { records: [], next: String(pages) } });
    });
    await box(page).fill("slow");
    await shows(card(page, "Results"), /1 so far\. Looking through jobs, \d\d pages read…/, "jobs/slow");
    await eventually(() => assert.equal(pages, 10));
    const cancelled = page.waitForEvent("requestfailed", (sent) => sent.url().includes("slow"));
    await box(page).fill("quick");
    await shows(card(page, "Results"), "1 record jobs/quick");
    await cancelled;
  });
}

function beingLive(test) {
  test("a refused feed or a failed load is not live", async ({ open }) => {
    for (const [path, answer, text] of [
      ["watch", refusal(403, "SCOPE_DENIED"), "Not live: feed refused, SCOPE_DENIED"],
      ["history", refusal(500, "CHAIN_BROKEN"), "Not live: a load failed"],
    ]) {
      const page = await open("fleet/jobs", { prepare: (page) => page.route(`**/v1/${path}/**`, answer) });
      await shows(page.locator(".heading"), text);
      await page.unrouteAll();
      await shows(page.locator(".heading"), "● Live");
    }
  });

  test("a frozen gateway is not live", async ({ open, gateway }) => {
    const page = await open("fleet/jobs", { prepare: (page) => page.clock.install() });
    await shows(page.locator("main"), "● Live", "0 records");
    gateway.process.kill("SIGSTOP");
    await eventually(async () => {
      await page.clock.runFor(1000);
      assert.match(await page.locator("body").innerText(), /Disconnected.*The gateway is not answering/s);
    });
    gateway.process.kill("SIGCONT");
    await shows(page.locator(".heading"), "● Live");
  });

  test("under a rate limit, reads wait and go one at a time", async ({ open }) => {
    const refused = [];
    const limit = (route) => refused.push(route.request().url()) && refusal(429, "RATE_LIMITED")(route);
    const page = await open("fleet/jobs", { prepare: (page) => page.route(/v1\/(records|counts|history)/, limit) });
    await shows(page.locator("body"), "Not live: rate limit", "Waiting for the gateway's rate limit");
    const repeats = () => refused.filter((url, index) => refused.indexOf(url) < index);
    await eventually(() => assert.ok(repeats().length >= 2));
    assert.equal(new Set(repeats()).size, 1, "the others wait behind the first");
    await page.unrouteAll();
    await shows(page.locator("main"), "● Live", "0 records");
  });
}

function keepingPlace(test) {
  test("the top bar remembers the class", async ({ open }) => {
    const page = await open("fleet/notes");
    await shows(card(page, "Records"), "kslate put notes/ID");
    for (const name of ["Review", "Contention"]) await link(page.getByRole("banner"), name).click();
    await shows(page.locator("h1"), "Contention in notes");
    assert.equal(await link(page, "Board").getAttribute("href"), "#/board", "notes has no tasks");
  });

  test("Back, paging and live writes keep the scroll position", async ({ open, a }) => {
    await addJobs(a, numbered(60));
    const page = await open("fleet/jobs");
    await page.setViewportSize({ width: 1000, height: 400 });
    const top = () => page.evaluate(() => scrollY);
    const id = await card(page, "Records").getByRole("rowheader").nth(20).innerText();
    await link(page, id).scrollIntoViewIfNeeded();
    const before = await top();
    assert.ok(before > 400);
    await a.put(`jobs/${id}`, "title", "Changed");
    await shows(card(page, "Records"), "Changed");
    assert.equal(await top(), before);
    await link(page, id).click();
    await shows(page.locator("h1"), id);
    assert.equal(await top(), 0);
    await page.goBack();
    await shows(page.locator("main"), "1–25", "Nobody has been refused");
    assert.equal(await top(), before);
    await link(page, "Next page").evaluate((element) => element.click());
    await shows(card(page, "Records"), "26–50");
    assert.equal(await top(), before);
  });
}

gatewaySuite("shell", (test) => [signingIn, searching, beingLive, keepingPlace].forEach((define) => define(test)), {
  policy: POLICY,
});

browserSuite("shell over Keystone", (test) => {
  test("search looks through every owner's classes", async (t) => {
    const project = new Project(t);
    project.keystone("add", "greeting", "Add a greeting");
    const page = await t.visit((await project.studio()).url);
    await box(page).fill("REET");
    await shows(card(page, "Results"), /^Results \d+ records? [a-z]/, "directives/greeting");
    await box(page).fill("add a");
    await shows(card(page, "Results"), "goals/greeting Add a greeting");
    assert.equal(await link(page, "Board").count(), 0, "Keystone has no queue of tasks");
  });
});
