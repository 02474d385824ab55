// What every view has: a URL, the keyboard, two themes, and a state for each thing that can go wrong.

import assert from "node:assert/strict";
import { button, card, eventually, field, gatewaySuite, link, shows, tokenOf } from "./support.js";

/** Each view, and a text that it shows once it has loaded what `fill` wrote. */
const VIEWS = {
  "board/jobs": "j1",
  "search?q=j1": "jobs/j1",
  "fleet/jobs": "j1 the plan",
  "record/jobs/j1": "unwritten",
  "record/jobs/j1?tab=blame&field=plan": "expected v0, found v1",
  "record/jobs/j1?tab=checkpoints": "There is no checkpoint",
  "impact/jobs/j1?field=plan&version=1": "plan@1",
  "contention/jobs?period=1h": "1 of 1 refusal",
  review: "releases/r1 approved",
  "review/releases/r1?field=approved": "Decide approved",
};

async function fill({ a, b }) {
  await a.put("jobs/j1", "plan", "the plan", 0);
  await b.refused("STALE").put("jobs/j1", "plan", "mine", 0);
  await a.put("releases/r1", "target", "eu", 0);
}

async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; presses < 80; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`Tab does not reach ${target}`);
}

/** In the page: the page's luminance, and the least contrast of any text with what is behind it, as WCAG has them. */
function colours() {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (const layer of ["white", ...layers]) {
      canvas.fillStyle = layer;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((part) => part / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const hasText = (element) => [...element.childNodes].some((node) => node instanceof Text && node.data.trim());
  const faint = [...document.querySelectorAll("#app *")]
    .filter((element) => element instanceof HTMLElement && element.checkVisibility() && hasText(element))
    .filter((element) => {
      const pair = [behind(element), [...behind(element), getComputedStyle(element).color]].map(luminance);
      return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05) < 4.5;
    });
  return { page: luminance(behind(document.body)), faint: faint.map((element) => element.outerHTML) };
}

gatewaySuite("states", (test) => {
  test("each view opens from its URL, and is legible in light and in dark", async (t) => {
    await fill(t);
    const page = await t.open("");
    for (const [view, text] of Object.entries(VIEWS)) {
      await t.go(page, view);
      await page.reload();
      await shows(page.locator("main"), text);
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        const seen = await page.evaluate(colours);
        assert.ok(colorScheme === "dark" ? seen.page < 0.1 : seen.page > 0.8, `${view} in ${colorScheme}`);
        assert.deepEqual(seen.faint, [], `${view} in ${colorScheme}`);
      }
    }
    await page.goBack();
    await shows(page.locator("main"), VIEWS.review);
  });

  test("the keyboard alone signs in, explores, and decides", async (t) => {
    await fill(t);
    const page = await t.visit(`${t.gateway.url}/studio`);
    const enter = async (target) => {
      await tabTo(page, target);
      await page.keyboard.press("Enter");
    };
    const signIn = async (token) => {
      await eventually(async () => assert.equal(await page.locator("input:focus").count(), 1));
      await page.keyboard.type(token);
      await page.keyboard.press("Enter");
    };
    await signIn("wrong");
    await page.getByRole("alert").waitFor();
    await signIn(tokenOf("lead"));
    await enter(link(page, "Fleet"));
    await enter(link(card(page, "Records"), "j1"));
    await enter(page.getByRole("link", { name: /^2: put plan/ }));
    await shows(card(page, "Selected write"), "STALE", "mine");
    await enter(link(page, "Impact of plan"));
    await enter(page.locator(".chosen-node"));
    await shows(card(page, "Selected write"), "the plan");
    await enter(link(page, "Contention"));
    await enter(link(page, "7d"));
    await eventually(() => assert.match(page.url(), /period=7d$/));
    await enter(link(page, "Review"));
    await enter(page.getByRole("row", { name: "approved" }).getByRole("link"));
    await tabTo(page, button(page, "Accept"));
    assert.notEqual(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), "none");
    await t.a.put("releases/r1", "target", "us", 1);
    await page.keyboard.press("Enter");
    await page.getByRole("alert").waitFor();
    await enter(button(page, "Refresh"));
    await shows(field(page, "target"), /^us /);
    await enter(button(page, "Accept"));
    await shows(page.locator(":focus"), "Accepted.");
  });

  test("each view says that it is loading, that it failed, and that it is disconnected", async (t) => {
    await fill(t);
    const page = await t.open("nowhere", { polls: false });
    const main = page.locator("main");
    let answer;
    await page.route(/\/v1\/(records|views|history|requests|boards|contention|reviews)\//, (route) =>
      answer(route).catch(() => {}),
    );
    const reopen = async (view) => {
      await t.go(page, "nowhere");
      await shows(main, "No such view");
      await t.go(page, view);
    };
    for (const [view, text] of Object.entries(VIEWS)) {
      let release;
      const held = new Promise((resolve) => (release = resolve));
      answer = (route) =>
        held.then(() => route.fulfill({ status: 500, json: { error: "CHAIN_BROKEN", message: "x" } }));
      await reopen(view);
      await shows(main, "Loading…");
      release();
      await shows(main, "CHAIN_BROKEN x Try again");
      answer = (route) => route.abort();
      await reopen(view);
      await shows(main, "Disconnected. The gateway does not answer.");
      answer = (route) => route.continue();
      await reopen(view);
      await shows(main, text);
    }
  });

  test("each view says when there is nothing, and tries again when asked", async ({ open, go, a }) => {
    const page = await open("fleet", { polls: false });
    for (const [view, ...texts] of [
      ["fleet/jobs", "No task is held", "no records yet", "Nobody has been refused"],
      ["search?q=nothing", "No id or title has"],
      ["impact", "Name a record"],
      ["contention", "No write was refused"],
      ["review", "No request is open.", "No result waits for you."],
      ["record/jobs/none", "NOT_FOUND"],
      ["review/releases/r1", "Review releases/r1", "NOT_FOUND"],
    ]) {
      await go(page, view);
      await shows(page.locator("main"), ...texts);
    }
    await a.put("releases/r1", "target", "here now", 0);
    await button(page, "Try again").click();
    await shows(field(page, "target"), "here now");
    await shows((await open("fleet", { as: "stranger" })).locator("main"), "You have a role in no class.");
  });

  test("a view keeps what it shows while the gateway is down, and catches up", async (t) => {
    await fill(t);
    const page = await t.open("record/jobs/j1", { polls: false });
    const review = await t.open("review/releases/r1?field=approved");
    await shows(page.locator("main"), "Live", "the plan");
    await shows(field(review, "target"), "eu");
    await t.gateway.stop();
    await shows(page.locator("main"), "Disconnected", "the plan");
    await button(review, "Accept").click();
    await shows(review.getByRole("alert"), "does not answer", "It may have been carried out");
    await t.gateway.start();
    await eventually(() => t.a.put("jobs/j1", "plan", "after the outage", 1));
    await shows(page.locator("main"), "Live", "after the outage");
    assert.doesNotMatch(await page.locator("main").innerText(), /Disconnected/);
  });
});
