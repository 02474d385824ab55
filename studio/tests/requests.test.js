// Review shows what a request or a grant rests on, and what became of it.

import assert from "node:assert/strict";
import { REFUSED, RELEASE, agentsWho, allWho, changes, confirm, leadWho, policyOf, press } from "./fixtures.js";
import { button, card, cite, eventually, field, gatewaySuite, link, lists, on, shows } from "./support.js";

const text = { type: "string" };
const note = { mode: "soft" };
const POLICY = policyOf({
  releases: {
    fields: {
      target: text,
      note,
      budget: { type: "integer" },
      stage: {
        ...text,
        basis: "required",
        enum: ["draft", "approved", "withdrawn"],
        initial: ["draft"],
        transitions: { draft: ["approved", "withdrawn"], approved: ["withdrawn"] },
      },
      permit: { mode: "authority" },
    },
    roles: {
      lead: leadWho({ write: ["*"], delete: true }),
      agent: agentsWho({ write: ["target", "note"], request: ["*"], spend: ["permit"] }),
    },
  },
  builds: {
    fields: { image: text, note, ship: { mode: "authority", depends_on: ["image"] } },
    roles: { lead: leadWho({ write: ["*"] }), agent: agentsWho({ write: ["image", "note"], spend: ["ship"] }) },
  },
  drafts: {
    fields: { text },
    roles: { all: allWho({ write: ["*"], request: ["*"] }) },
    ttl: { after: "3s", onExpire: "archive" },
  },
});

const grant = (lead, value, expected_version, to = "apikey:agent/a") =>
  lead.post(RELEASE, "fields/permit/grant", { value, to, expires_seconds: 600, expected_version });

gatewaySuite(
  "review of requests and grants",
  (test) => {
    test("the list has totals and what is ready, from one call a class", async ({ open, a }) => {
      const numbers = Array.from({ length: 52 }, (_, index) => index);
      await Promise.all(numbers.map((index) => a.put(`builds/b${index}`, "note", "not ready")));
      await Promise.all(numbers.map((value) => a.post(RELEASE, "requests", { field: "budget", value })));
      const { epoch } = await a.put("builds/ready", "image", "shop:1", 0);
      const calls = [];
      const prepare = (page) => page.on("request", (sent) => calls.push(new URL(sent.url()).pathname));
      const page = await open("review", { polls: false, prepare });
      const [requests, results] = [card(page, "Open requests"), card(page, "Results that wait for a decision")];
      await shows(results, "1 waiting", "builds/ready");
      await shows(requests, "52 waiting", "The oldest 50 of 52.");
      assert.deepEqual(
        calls.filter((path) => /^\/v1\/\w+\//.test(path)).sort(),
        ["builds", "drafts", "releases"].map((name) => `/v1/reviews/${name}`),
      );
      assert.match(await results.getByRole("link").getAttribute("href"), new RegExp(`epoch=${epoch}`));
      await button(page, "Show more").click();
      await eventually(async () => assert.equal(await requests.getByRole("link").count(), 52));
    });

    test("an answer that creates its record outlasts an unrelated write", async ({ open, go, a }) => {
      const permit = await a.post(RELEASE, "requests", { field: "permit", value: "deploy" });
      const budget = await a.post("releases/r2", "requests", { field: "budget", value: 5 });
      const page = await open(`review/${RELEASE}?request=${permit.request}`);
      await button(page, "Grant").click();
      await shows(field(page, "permit"), "granted");
      await a.put(RELEASE, "note", "starting");
      await a.post(RELEASE, "fields/permit/spend", { value: "deploy" });

      await go(page, `review/releases/r2?request=${budget.request}`);
      await button(page, "Accept").click();
      await shows(field(page, "budget"), "5");
      await a.put("releases/r2", "note", "starting");
      assert.equal((await a.read("releases/r2")).fields.budget.outdated, undefined);
    });

    test("the Review tab of a record that has only a request opens that request", async ({ open, a }) => {
      await a.post(RELEASE, "requests", { field: "budget", value: 5 });
      const page = await open(`record/${RELEASE}`);
      await link(page.getByRole("navigation", { name: "Record" }), "Review").click();
      await button(page, "Accept").click();
      await shows(field(page, "budget"), "5");
    });

    test("a request's premises and citations are shown, and its grant rests on them", async ({ open, a }) => {
      await a.put(RELEASE, "target", "europe", 0);
      const cites = [await a.put("builds/b7", "image", "first", 0), await a.put("builds/b8", "image", "kept", 0)];
      const asking = { field: "permit", value: "deploy", based_on: [on("target", 1)], cites: cites.map(cite) };
      const { request } = await a.post(RELEASE, "requests", asking);
      await a.put(RELEASE, "target", "asia", 1);
      await a.put("builds/b7", "image", "second", 1);
      const page = await open(`review/${RELEASE}?request=${request}`, { polls: false });
      const grounds = card(page, "What the request rests on").getByRole("listitem");
      await shows(grounds.nth(0), "target@1 premise stale", "europe", "asia");
      await shows(grounds.nth(1), "builds/b7 image@1 citation stale", "first", "second");
      await shows(grounds.nth(2), "builds/b8 image@1 citation current", "kept");
      await shows(card(page, "Request for permit"), "has changed since it was made", "target@2, builds/b7/image@2");

      await a.put("builds/b7", "image", "third", 2);
      await button(page, "Grant").click();
      await shows(changes(page), "builds/b7 image v2 → v3");
      await button(page, "Refresh").click();
      await button(page, "Grant").click();
      await shows(field(page, "permit"), "granted");
      await a.put("builds/b7", "note", "unrelated");
      assert.equal((await a.read(RELEASE)).fields.permit.outdated, undefined);
      await a.put("builds/b8", "image", "swapped", 1);
      await a.refused("STALE_PREMISE").post(RELEASE, "fields/permit/spend", { value: "deploy" });
    });

    test("an accepted request shows what was asked and what was written", async ({ open, lead, a }) => {
      const { request } = await a.post(RELEASE, "requests", { field: "budget", value: 5000 });
      await lead.put(RELEASE, "budget", 50, 0, { answers: request });
      const page = await open(`review/${RELEASE}?request=${request}`);
      await shows(card(page, "Asked for"), "5000");
      await shows(card(page, "Accepted"), "not the value asked for 50 apikey:lead");
    });

    test("a grant over an unspent one, or to nobody who may spend it, warns first", async ({ open, lead }) => {
      await grant(lead, "deploy", 0);
      const page = await open(`review/${RELEASE}?field=permit`);
      const form = page.locator("main form");
      await shows(form, "This replaces an unspent grant. apikey:agent/a holds it", "Grant anyway");
      await button(page, "Revoke").click();
      await button(page, "Revoke grant").click();
      await shows(field(page, "permit"), "revoked");
      for (const to of ["apikey:guest", "apikey:lead", "role:lead", "apikey:agent/*"]) {
        await page.getByLabel("For the identity").fill(to);
        await shows(form, `Nobody could spend this grant. ${to}`, "Grant anyway");
      }
      for (const to of ["role:agent", "apikey:agent/b"]) {
        await page.getByLabel("For the identity").fill(to);
        await lists(form.getByRole("button"), ["Grant"]);
      }
    });

    test("a revoke is for the grant that was shown", async ({ open, lead, a }) => {
      await grant(lead, "deploy", 0);
      const page = await open(`review/${RELEASE}?field=permit`, { polls: false });
      await button(page, "Revoke").click();
      await page.getByLabel("Reason").fill("wrong region");
      await grant(lead, "roll back", 1, "apikey:agent/b");
      await button(page, "Revoke grant").click();
      await shows(page.getByRole("alert"), REFUSED);
      await button(page.getByRole("dialog"), "Refresh").click();
      await shows(page.getByRole("dialog"), "roll back", "apikey:agent/b", "v2");
      await button(page, "Revoke grant").click();
      await shows(field(page, "permit"), "revoked");
      assert.equal((await a.read(RELEASE)).fields.permit.evidence, "wrong region");
      assert.equal(await page.locator("dialog, progress").count(), 0);
    });

    test("a write that gets no answer is given up, and may be sent again", async ({ open, lead }) => {
      await grant(lead, "deploy", 0);
      const page = await open(`review/${RELEASE}?field=permit`, { prepare: (tab) => tab.clock.install() });
      await page.route("**/revoke", () => {}, { times: 1 });
      await button(page, "Revoke").click();
      await press(page, "Revoke grant");
      await shows(page.getByRole("dialog"), "Saving…");
      await page.clock.fastForward(60_000);
      await shows(page.getByRole("alert"), "does not answer", "It may have been carried out");
      await confirm(page, "Revoke grant");
      await shows(field(page, "permit"), "revoked");
    });

    test("a record offers a revoke only to a writer of the grant", async ({ open, lead }) => {
      await grant(lead, "deploy", 0);
      const holder = await open(`record/${RELEASE}`, { as: "agent/a" });
      await shows(field(holder, "permit"), "granted");
      assert.equal(await button(holder, "Revoke").count(), 0);
      const page = await open(`record/${RELEASE}`);
      await button(page, "Revoke").click();
      await button(page, "Revoke grant").click();
      await shows(field(page, "permit"), "revoked");
      assert.equal(await page.getByRole("button", { name: "Revoke" }).count(), 0);
    });

    test("a refresh keeps what was typed, a slow save shows progress, and a success clears the form", async (t) => {
      await t.a.put(RELEASE, "target", "eu", 0);
      const page = await t.open(`review/${RELEASE}?field=permit`, { polls: false });
      await page.getByLabel("The exact action").fill('{"deploy": 1}');
      await page.getByLabel("For the identity").fill("role:agent");
      await page.getByLabel("Good for").selectOption("1 day");
      await page.getByLabel("Evidence").fill("tested");
      await t.a.put(RELEASE, "target", "us", 1);
      await button(page, "Grant").click();
      await button(page, "Refresh").click();
      await shows(field(page, "target"), "us");

      let answer;
      const answered = new Promise((resolve) => (answer = resolve));
      await page.route("**/grant", (route) => answered.then(() => route.continue()));
      const { value, to, expires_seconds, evidence } = await press(page, "Grant");
      assert.deepEqual([value, to, expires_seconds, evidence], [{ deploy: 1 }, "role:agent", 86_400, "tested"]);
      await page.getByRole("progressbar", { name: "Saving" }).waitFor();
      assert.ok(await button(page, "Grant").isDisabled());
      answer();
      await shows(card(page, "Unspent grant"), "role:agent");
      assert.equal(await page.getByRole("progressbar").count(), 0);
      assert.equal(await page.getByLabel("Evidence").inputValue(), "");
    });

    test("choices follow the field's transitions", async ({ open, go, a }) => {
      await a.put(RELEASE, "target", "eu", 0);
      const { request } = await a.post(RELEASE, "requests", { field: "stage", value: "approved" });
      const page = await open(`review/${RELEASE}?request=${request}`);
      await shows(card(page, "Request for stage"), "stage may now become only draft");
      assert.ok(await button(page, "Accept").isDisabled());
      await go(page, `review/${RELEASE}?field=stage`);
      for (const offered of [["draft"], ["approved", "withdrawn"], ["withdrawn"]]) {
        await lists(page.locator("form").getByRole("button"), offered);
        await button(page, offered[0]).click();
      }
      await shows(card(page, "Decide stage"), "stage has reached a final value.");
    });

    test("a link to a request of an ended life opens no other request", async ({ open, go, lead, a }) => {
      const ENDED = "This request belongs to a life of the record that has ended.";
      const live = async (text) => {
        await a.put("drafts/d1", "text", "begun", 0);
        return a.post("drafts/d1", "requests", { field: "text", value: text });
      };
      const old = await live("the old wish");
      const view = `review/drafts/d1?request=${old.request}&epoch=${old.epoch}`;
      const page = await open("review");
      await eventually(() => lead.refused("NOT_FOUND").read("drafts/d1"));
      assert.equal((await live("the new wish")).request, old.request);
      await go(page, view);
      await shows(page.locator("main"), ENDED, "the old wish", "See the archive");
      assert.equal(await button(page, "Accept").count(), 0);

      await a.put(RELEASE, "target", "eu", 0);
      const { request } = await a.post(RELEASE, "requests", { field: "budget", value: 5 });
      await go(page, `review/${RELEASE}?request=${request}`);
      await shows(card(page, "Request for budget"), "open");
      await lead.post(RELEASE, "delete", { evidence: "a mistake" });
      await button(page, "Refresh").click();
      await shows(page.locator("main"), ENDED);
    });
  },
  { policy: POLICY },
);
