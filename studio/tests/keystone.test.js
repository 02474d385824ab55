// `keystone studio`, over a repository with a bare remote beside it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Server, browserSuite, button, card, field, link, lists, program, shows } from "./support.js";

const MARKUP = "<script>alert(1)</script>";
const GIT_CONFIG = "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n";
// Adds its argument to greeting.txt, on the directive's branch.
const AGENT = `git checkout -q work 2>/dev/null || git checkout -q -b work
  echo "$0" >> greeting.txt; git add greeting.txt; git commit -q -m Greet; git push -q origin work; git checkout -q main`;

/** A project with the unapproved directive `d`, and Studio over it. */
async function project({ folder, own }) {
  const options = { cwd: folder, env: { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: "1" } };
  const run = (command, ...words) => execFileSync(command, words, { ...options, encoding: "utf8", stdio: "pipe" });
  const keystone = (...words) => JSON.parse(run(program("keystone"), "--json", ...words));
  writeFileSync(join(folder, ".gitconfig"), GIT_CONFIG);
  run("git", "init", "-q", "--bare", "remote.git");
  run("git", "clone", "-q", "remote.git", "work");
  options.cwd = join(folder, "work");
  run("git", "commit", "-q", "--allow-empty", "-m", "Begin");
  run("git", "push", "-q", "origin", "main");
  keystone("init");
  keystone("goal", "create", "g", "Greet the users");
  keystone("dispatch", "create", "d", `Add a greeting ${MARKUP}`, "--goal", "g", "--branch", "work");
  const server = new Server();
  own(server);
  await server.run(program("keystone"), ["studio"], options, "stdout", (line) => /^http\S+/.exec(line)?.[0]);
  const deliver = (name, line) => {
    keystone("run", "start", name, "--directive", "d", "--", "sh", "-ec", AGENT, line);
    keystone("assurance", "review", name, "--run", name, "--check", "test -f greeting.txt");
  };
  return { keystone, deliver, server, url: new URL(server.url) };
}

const stages = (page) => page.getByRole("list", { name: "From goal to merge" }).getByRole("listitem");

browserSuite("keystone studio", (test) => {
  test("it is on loopback, needs its token, and offers only reads and approvals", async (t) => {
    const { url, server } = await project(t);
    assert.equal(url.hostname, "127.0.0.1");
    const token = url.hash.split("token=")[1];
    const status = async (given, method, path) => {
      const headers = given ? { Authorization: `Bearer ${given}` } : {};
      return (await fetch(url.origin + path, { method, headers, body: method === "GET" ? null : "{}" })).status;
    };
    for (const given of ["", "wrong", token.slice(1)]) {
      assert.equal(await status(given, "GET", "/v1/records/goals/g"), 401);
      assert.equal(await status(given, "POST", "/keystone/dispatch/approve"), 401);
    }
    assert.equal(await status(token, "GET", "/v1/records/goals/g"), 200);
    assert.equal(await status(token, "PUT", "/v1/records/goals/g/fields/purpose"), 403);
    assert.equal(await status(token, "POST", "/keystone/run/start"), 404);

    const page = await t.visit(`${url.origin}/studio/#/?token=wrong`);
    await shows(page.getByRole("alert"), "open the address that `keystone studio` printed");
    await page.goto(url.href);
    await shows(card(page, "Directives"), "d open g work", MARKUP);
    await link(page, "Fleet").click();
    await link(page, "goals").click();
    await link(page, "g").click();
    await shows(field(page, "purpose"), "Greet the users");
    await shows(page.locator("main"), "Chain verifies");
    await server.stop();
    await link(page, "Changes").click();
    await shows(page.locator("main"), "Disconnected.");
  });

  test("a change goes from goal to merge, and stale approvals are refused", async (t) => {
    const { url, keystone, deliver } = await project(t);
    const page = await t.visit(url.href);
    const main = page.locator("main");
    await link(card(page, "Waiting for a person"), "d").click();
    await shows(stages(page).first(), "Greet the users");
    await shows(card(page, "Instructions"), MARKUP);
    keystone("dispatch", "edit", "d", "Add a farewell");
    await button(page, "Approve").click();
    await shows(page.getByRole("alert"), "Refused: this changed", "The instructions", "farewell");
    await button(page, "Refresh").click();
    await shows(card(page, "Instructions"), "Add a farewell");
    await button(page, "Approve").click();
    await shows(main, "Approved.");
    await button(page, "Show it as it is now").click();
    await shows(stages(page).nth(2), "approved by");

    // Nothing is being decided, so the page follows the change until something is.
    deliver("first", MARKUP);
    await lists(card(page, "Diff").locator("ins"), [`+${MARKUP}`]);
    await shows(card(page, "Checks and findings"), "passed test -f greeting.txt");
    await shows(card(page, "Files"), "greeting.txt added +1 −0");
    await shows(card(page, "Decision"), "ready", "Take note: it changes what the check `test -f greeting.txt`");
    await button(page, "Allow the merge").waitFor();
    deliver("second", "unseen");
    await shows(main, "This has changed since you opened it.");
    await lists(card(page, "Diff").locator("ins"), [`+${MARKUP}`]);
    await button(page, "Allow the merge").click();
    await shows(page.getByRole("alert"), "Refused: this changed", "The branch moved from");
    assert.throws(() => keystone("ledger", "merge", "d"), { status: 1 });

    await button(page, "Refresh").click();
    await lists(card(page, "Diff").locator("ins"), [`+${MARKUP}`, "+unseen"]);
    await button(page, "Allow the merge").click();
    await shows(main, "The merge is allowed.");
    keystone("ledger", "merge", "d");
    await page.reload();
    await shows(stages(page).last(), "merged into main");
    await shows(stages(page).nth(5), "the permit is spent");
    await lists(card(page, "Diff").locator("ins"), [`+${MARKUP}`, "+unseen"]);
  });
});
