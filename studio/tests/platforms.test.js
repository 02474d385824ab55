// One walk through the main screens, on each platform that the other tests leave out.

import { launchFirefox } from "./browsers.js";
import { Issuer, Postgres } from "./services.js";
import { button, gatewaySuite, shows, tokenOf } from "./support.js";

const policy = `
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: jobs }
spec:
  fields:
    title: { type: string }
    plan: { type: string }
    result: { mode: soft }
    budget: { type: integer }
    work: { mode: task }
  roles:
    lead: { identities: [apikey:lead, oidc:corp/ann], read: ["*"], write: ["*"], control: [work] }
    agent: { identities: ["apikey:agent/*"], read: ["*"], write: [plan, result], claim: [work], request: [budget] }
`;

async function walk({ gateway, visit, lead }, token = tokenOf("lead"), identity = "apikey:lead") {
  await lead.put("jobs/a", "title", "x", 0);
  const page = await visit(`${gateway.url}/studio/`);
  await page.getByLabel("Token").fill(token);
  await button(page, "Sign in").click();
  await shows(page.locator("body"), identity);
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
