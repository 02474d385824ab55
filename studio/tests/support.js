// Real gateways on loopback, and a browser to look at them.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { launchChromium } from "./browsers.js";

const TIMEOUT_MS = 20_000;
const NAMES = ["lead", "agent/a", "agent/b", "guest", "stranger"];
const POLICY = fileURLToPath(new URL("policy.yaml", import.meta.url));

export const program = (name) =>
  join(process.env.KSLATE_TEST_BIN ?? fileURLToPath(new URL("../../bin", import.meta.url)), name);
export const tokenOf = (name) => `s3cret.${name}.token`;
export const on = (field, version, record) => ({ field, version, record });
export const cite = ({ record, digest }) => ({ record, digest });
// `fetch` would resolve the ids `.` and `..`, so the gateway takes them after a slash.
const encoded = (name) => encodeURIComponent(name.replace(/^\.\.?$/, "/$&"));
export const pathOf = (record) => record.split("/").map(encoded).join("/");

/** Serves the source as it stands in place of the programs' bundle, which saves building them. */
async function serveSource(context) {
  const entryPoints = [fileURLToPath(new URL("../src/app.tsx", import.meta.url))];
  const options = { bundle: true, format: "esm", jsx: "automatic", jsxImportSource: "preact", outdir: "dist" };
  for (const { path, text } of buildSync({ entryPoints, write: false, ...options }).outputFiles) {
    const contentType = path.endsWith(".css") ? "text/css" : "text/javascript";
    await context.route(`**/studio/${basename(path)}`, (route) => route.fulfill({ body: text, contentType }));
  }
}

/** Repeats `check` until it no longer throws. */
export async function eventually(check) {
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(25);
    }
  }
}

const squeezed = (text) => text.replace(/\s+/g, " ").trim();

/** Waits until the one element shows each string, and matches each pattern. */
export function shows(locator, ...wanted) {
  return eventually(async () => {
    const text = squeezed(await locator.innerText());
    for (const part of wanted) {
      assert.ok(part instanceof RegExp ? part.test(text) : text.includes(part), `no ${part} in: ${text}`);
    }
  });
}

/** Waits until the elements have exactly these texts. */
export function lists(locator, wanted) {
  return eventually(async () => assert.deepEqual((await locator.allInnerTexts()).map(squeezed), wanted));
}

export const card = (page, name) => page.getByRole("region", { name, exact: true });
export const field = (scope, name) => scope.locator(`[data-field="${name}"] dd`);
export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const link = (scope, name) => scope.getByRole("link", { name, exact: true });

/** One credential. A call fails the test unless its outcome is `expect`. */
class Client {
  constructor(gateway, name, expect, headers) {
    Object.assign(this, { gateway, name, expect, headers });
  }

  refused(code) {
    return new Client(this.gateway, this.name, code, this.headers);
  }

  labelled(scope) {
    return new Client(this.gateway, this.name, this.expect, { "X-Kslate-Scope": scope });
  }

  /** A body that is a string goes as it is. */
  async text(method, path, body) {
    const response = await fetch(`${this.gateway.url}/v1/${path}`, {
      method,
      headers: { ...this.headers, Authorization: `Bearer ${tokenOf(this.name)}` },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    assert.equal(response.ok ? undefined : JSON.parse(text).error, this.expect, text);
    return text;
  }

  async call(method, path, body) {
    return JSON.parse(await this.text(method, path, body));
  }

  read(record, rest = "") {
    return this.call("GET", `records/${pathOf(record)}${rest}`);
  }

  put(record, name, value, expected_version, members) {
    return this.call("PUT", `records/${pathOf(record)}/fields/${name}`, { value, expected_version, ...members });
  }

  post(record, rest, body) {
    return this.call("POST", `records/${pathOf(record)}/${rest}`, body);
  }

  claim(record, body = {}) {
    return this.call("PUT", `records/${pathOf(record)}/fields/work/claim`, body);
  }
}

/** A process that announces its URL on a line of `stream`. */
export class Server {
  async run(command, words, options, stream, urlIn) {
    this.process = spawn(command, words, options);
    this.ended = once(this.process, "close");
    this.lines = [];
    this.url = await new Promise((resolve, reject) => {
      createInterface(this.process[stream]).on("line", (line) => {
        this.lines.push(line);
        if (urlIn(line)) resolve(urlIn(line));
      });
      this.ended.then(() => reject(new Error(`${command} ended:\n${this.lines.join("\n")}`)), reject);
    });
  }

  async stop() {
    this.process?.kill("SIGKILL");
    await this.ended;
  }
}

class Gateway extends Server {
  constructor(folder, policy, flags) {
    super();
    this.flags = flags;
    this.folder = folder;
    this.policy = policy ? join(folder, "policy.yaml") : POLICY;
    if (policy) writeFileSync(this.policy, policy);
    [this.lead, this.a, this.b] = NAMES.map((name) => new Client(this, name));
    const keys = NAMES.map((name) => ({ name, token: tokenOf(name) }));
    writeFileSync(join(folder, "keys.yaml"), JSON.stringify({ keys }));
  }

  /** Once started, it comes back on the same port. */
  start() {
    const address = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const flags = Object.entries({ "--store": "store", ...this.flags }).flat();
    return this.run(
      program("kslate"),
      ["serve", "--policy", this.policy, "--apikeys", "keys.yaml", "--listen", address, ...flags],
      { cwd: this.folder, env: {} },
      "stderr",
      (line) => line.includes('"listening"') && JSON.parse(line).url,
    );
  }

  /** Comes back as if its store had been put back from a snapshot of this moment. */
  async restore() {
    await this.stop();
    execFileSync(program("kslate"), ["restore", "--store", "store"], { cwd: this.folder, env: {}, stdio: "pipe" });
    await this.start();
  }
}

/**
 * Tests that share a browser. Each has its own folder and tabs, and fails if a page throws, opens a dialog, breaks the
 * Content-Security-Policy or asks another origin for anything.
 */
export function browserSuite(title, define, launch = launchChromium) {
  describe(title, () => {
    let browser, context;
    before(async () => {
      browser = await launch();
      // Studio keeps nothing outside a tab, so tests can share a window. A blank tab holds it open.
      context = await browser.newContext({ locale: "en-US" });
      context.setDefaultTimeout(TIMEOUT_MS);
      if (process.env.STUDIO_FROM_SOURCE) await serveSource(context);
      await context.newPage();
    });
    after(() => browser?.close());
    define((name, body) =>
      it(name, async () => {
        const folder = mkdtempSync(join(tmpdir(), "studio-"));
        const [faults, servers, pages] = [[], [], []];
        // Without `polls` no interval fires, so only the feed can bring news.
        const visit = async (url, { polls = true, prepare } = {}) => {
          const page = await context.newPage();
          pages.push(page);
          await page.exposeFunction("reportFault", (fault) => faults.push(fault));
          await page.addInitScript(() =>
            addEventListener("securitypolicyviolation", (event) => window.reportFault(event.violatedDirective)),
          );
          page.on("pageerror", (error) => faults.push(error.stack));
          page.on("dialog", (dialog) => faults.push(`dialog ${dialog.message()}`) && dialog.dismiss());
          page.on("request", (sent) => new URL(sent.url()).origin === new URL(url).origin || faults.push(sent.url()));
          if (!polls) await page.addInitScript(() => (window.setInterval = () => 0));
          await prepare?.(page);
          await page.goto(url);
          return page;
        };
        try {
          await body({ folder, visit, faults, own: (server) => servers.push(server) });
          assert.deepEqual(faults, []);
        } finally {
          await Promise.all(pages.map((page) => page.close()));
          await Promise.all(servers.map((server) => server.stop()));
          rmSync(folder, { recursive: true, force: true });
        }
      }));
  });
}

/**
 * The same, with a new gateway for each test. `open` shows a view in a new tab, and `go` in an open one. `policy` is text
 * that replaces policy.yaml, and `flags` is a function that gives more flags for `serve`, by name.
 */
export function gatewaySuite(title, define, { policy, flags, launch } = {}) {
  const withGateway = (test) =>
    define((name, body) =>
      test(name, async (tools) => {
        const gateway = new Gateway(tools.folder, policy, await flags?.(tools));
        tools.own(gateway);
        await gateway.start();
        const open = (view, { as = "lead", ...options } = {}) => {
          const token = `${view.includes("?") ? "&" : "?"}token=${encodeURIComponent(tokenOf(as))}`;
          return tools.visit(`${gateway.url}/studio/#/${view}${token}`, options);
        };
        // From inside the page, since Studio's own edits of its address can cancel a move from outside.
        const go = (page, view) => page.evaluate((hash) => void (location.hash = hash), `#/${view}`);
        await body({ ...tools, gateway, open, go, lead: gateway.lead, a: gateway.a, b: gateway.b });
      }),
    );
  browserSuite(title, withGateway, launch);
}
