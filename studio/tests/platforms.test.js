// One walk through the main screens, on each platform that the other tests leave out.

import assert from "node:assert/strict";
import { launchFirefox } from "./browsers.js";
import { agentsWho, confirm, policyOf } from "./fixtures.js";
import { Issuer, Postgres } from "./services.js";
import { button, card, field, gatewaySuite, link, lists, on, shows, tokenOf } from "./support.js";

const policy = policyOf({
  jobs: {
    fields: {
      title: { type: "string" },
      plan: { type: "string" },
      result: { mode: "soft" },
      budget: { type: "integer" },
      work: { mode: "task" },
    },
    roles: {
      lead: { identities: ["apikey:lead", "oidc:corp/ann"], read: ["*"], write: ["*"], control: ["work"] },
      agent: agentsWho({ write: ["plan", "result"], claim: ["work"], request: ["budget"] }),
    },
  },
});

const JOB = "jobs/outage";

/** Agent b's result rests on a plan that agent a then replaces, and b is refused for it. */
async function seed({ lead, a, b }) {
  await lead.put(JOB, "title", "Mend the LOGIN page", 0);
  await lead.put("jobs/..", "title", "Tidy up 🧹", 0);
  await a.put(JOB, "plan", "restart the cache", 0);
  await b.put(JOB, "result", "restarting", undefined, { based_on: [on("plan", 1)] });
  await a.put(JOB, "plan", "restart the database", 1, { evidence: "the cache was fine" });
  await b.refused("STALE").put(JOB, "plan", "wait", 1);
}

const openScreen = (page, name) => link(page.getByRole("navigation", { name: "Screens" }), name).click();

async function signIn(page, token, identity) {
  await page.getByLabel("Token").fill("not a token");
  await button(page, "Sign in").click();
  await page.getByRole("alert").waitFor();
  await page.getByLabel("Token").fill(token);
  await button(page, "Sign in").click();
  await shows(page.locator(".who"), identity);
}

async function releaseOnBoard(page, { a }) {
  await shows(card(page, "Ready"), "Mend the LOGIN page", "Tidy up 🧹");
  await a.claim(JOB);
  await shows(card(page, "In progress"), "Mend the LOGIN page", "agent/a");
  await button(page, "Actions for outage").click();
  await button(card(page, "In progress"), "Release").click();
  await confirm(page, "Release task", { Reason: "stuck" });
  await shows(card(page, "Ready"), "Mend the LOGIN page");
}

async function traceRefusal(page, identity) {
  await openScreen(page, "Fleet");
  await shows(card(page, "Records"), "2 records", "restart the database");
  await shows(card(page, "Latest refusals"), "agent/b could not write plan of outage STALE expected v1, found v2");

  await link(card(page, "Records"), "outage").click();
  await shows(field(page, "result"), "restarting", "outdated plan moved from v1 to v2");
  await shows(page.locator("main"), "Chain verifies: 7 rows", "Covered by");
  await card(page, "Timeline").getByRole("link", { name: /^7: / }).click();
  await shows(card(page, "Selected write"), identity, "stuck");

  await link(page, "Blame of plan").click();
  await lists(card(page, "Blame").locator("del, ins"), ["cache", "database"]);

  await link(card(page, "Blame"), "v1").click();
  await lists(page.locator(".chosen-node b, .dependent-node b"), ["plan@1", "result@1"]);

  await openScreen(page, "Contention");
  await shows(card(page, "By field"), /agent\/a plan \S*agent\/b STALE 1 jobs\/outage/);
}

async function acceptRequest(page, { a }, identity) {
  const { request } = await a.post(JOB, "requests", { field: "budget", value: 5, evidence: "five machines" });
  await openScreen(page, "Review");
  await card(page, "Open requests").getByRole("link").click();
  await shows(card(page, "Request for budget"), "five machines");
  await button(page, "Accept").click();
  await shows(page.locator("main"), "Accepted.");
  const { answer } = await a.read(JOB, `/requests/${request}`);
  assert.deepEqual([answer.value, answer.author], [5, identity]);
}

async function search(page) {
  await page.getByRole("searchbox").fill("login");
  await shows(card(page, "Results"), "1 record", JOB, "Mend the LOGIN page");
  await page.getByRole("searchbox").fill("tidy");
  await card(page, "Results").getByRole("link", { name: "jobs/.." }).click();
  await shows(field(page, "title"), "Tidy up 🧹");
}

async function walk(tools, token = tokenOf("lead"), identity = "apikey:lead") {
  await seed(tools);
  // With no polling, the board can learn of a claim only from the feed.
  const page = await tools.visit(`${tools.gateway.url}/studio/`, { polls: false });
  await signIn(page, token, identity);
  await releaseOnBoard(page, tools);
  await traceRefusal(page, identity);
  await acceptRequest(page, tools, identity);
  await search(page);
  await page.reload();
  await shows(field(page, "title"), "Tidy up 🧹");
}

gatewaySuite("in Firefox", (test) => test("the main screens work", walk), { policy, launch: launchFirefox });

gatewaySuite("on PostgreSQL", (test) => test("the main screens work", walk), {
  policy,
  async flags({ own }) {
    const postgres = new Postgres();
    own(postgres);
    await postgres.start();
    return { "--store": postgres.url };
  },
});

const issuer = new Issuer();
gatewaySuite(
  "with an OIDC sign-in",
  (test) => test("the main screens work", (tools) => walk(tools, issuer.token("ann"), "oidc:corp/ann")),
  {
    policy,
    async flags({ own }) {
      own(issuer);
      await issuer.start();
      return { "--identity": "oidc,apikey", "--oidc-issuer": `corp=${issuer.url}`, "--oidc-audience": "kslate" };
    },
  },
);
