// `keystone studio`: the list of changes, and the page of one.

import assert from "node:assert/strict";
import { REFUSED } from "./fixtures.js";
import { Project } from "./keystone_project.js";
import { browserSuite, button, card, eventually, field, link, lists, shows } from "./support.js";

const MARKUP = "<script>alert(1)</script>";
const PERSON = "Tester <tester@example.invalid>";

const main = (page) => page.locator("main");
const stage = (page, name) =>
  page
    .getByRole("list", { name: "From goal to merge" })
    .getByRole("listitem")
    .filter({ has: page.getByText(name, { exact: true }) });
const additions = (page) => card(page, "Diff").locator("ins");
const lacks = async (locator, pattern) => assert.doesNotMatch(await locator.innerText(), pattern);

/** Has the page poll ten times as often. */
const hurried = {
  prepare: (page) =>
    page.addInitScript(() => {
      const original = setInterval;
      window.setInterval = (tick, milliseconds) => original(tick, Math.max(milliseconds / 10, 200));
    }),
};

browserSuite("keystone studio", (test) => {
  test("it is on loopback, needs its token, and offers only reads and decisions", async (t) => {
    const project = new Project(t);
    project.keystone("add", "d", `Greet ${MARKUP}`);
    const server = await project.studio();
    const url = new URL(server.url);
    assert.equal(url.hostname, "127.0.0.1");
    const token = url.hash.split("token=")[1];
    const status = async (given, method, path) => {
      const headers = given ? { Authorization: `Bearer ${given}` } : {};
      return (await fetch(url.origin + path, { method, headers, body: method === "GET" ? null : "{}" })).status;
    };
    for (const given of ["", "wrong", token.slice(1)]) {
      assert.equal(await status(given, "GET", "/v1/records/goals/d"), 401);
      assert.equal(await status(given, "POST", "/keystone/land"), 401);
    }
    assert.equal(await status(token, "GET", "/v1/records/goals/d"), 200);
    assert.equal(await status(token, "PUT", "/v1/records/goals/d/fields/purpose"), 403);
    assert.equal(await status(token, "POST", "/keystone/run/start"), 404);

    const page = await t.visit(`${url.origin}/studio/#/?token=wrong`);
    await shows(page.getByRole("alert"), "open the address that `keystone studio` printed");
    await page.goto(url.href);
    await shows(card(page, "Directives"), "d open keystone/d", MARKUP);
    await link(card(page, "Directives"), "d").click();
    assert.match(await link(stage(page, "Goal"), "d").getAttribute("href"), /^#\/record\/goals\/d\?epoch=\w+$/);
    await link(stage(page, "Goal"), "d").click();
    await shows(field(page, "purpose"), MARKUP);
    await server.stop();
    await link(page, "Changes").click();
    await shows(main(page), "Disconnected.");
  });

  test("all that an approval covers is shown, and a refusal names what moved", async (t) => {
    const project = new Project(t);
    project.sh("git push -q origin main:production; echo Be brief > style.md; echo Be rude > other.md");
    project.keystone("goal", "create", "g", "Greet the users");
    const { digest } = project.keystone("ctx", "pack", "style", "--file", "style.md", "How we write");
    project.keystone("ctx", "pack", "swapped", "--file", "other.md", "Another way");
    const where = ["--goal", "g", "--branch", "work", "--target", "production"];
    project.keystone("dispatch", "create", "d", MARKUP, ...where, "--context", "style");
    const page = await project.open({ polls: false });
    await shows(card(page, "Directive"), "g open Greet the users", MARKUP, "origin Branch work Target production");
    await card(page, "Context pack").getByText("style.md").click();
    await shows(card(page, "Context pack"), digest, "style.md How we write Be brief");

    project.keystone("dispatch", "edit", "d", MARKUP, "--context", "swapped");
    await button(page, "Approve").click();
    await shows(page.getByRole("alert"), REFUSED);
    await shows(card(page, "What changed"), /The context pack: was style .*style.md.* is now swapped .*other.md/);
    await shows(card(page, "Context pack"), digest);
    await button(page, "Refresh").click();
    await shows(card(page, "Context pack"), "other.md");

    project.keystone("dispatch", "edit", "d", "Add a farewell");
    await button(page, "Approve").click();
    await shows(card(page, "What changed"), "The instructions", "farewell");
    await button(page, "Refresh").click();
    await button(page, "Approve").click();
    await shows(main(page), "Approved.", `approved by ${PERSON}`, "keystone work gives it to the agent");
    await lacks(main(page), /waits for approval|Refused|has changed/);
  });

  test("logs are live, but the basis and the diff are replaced only on request", async (t) => {
    const project = new Project(t);
    const [first, second] = [project.waitFor("first"), project.waitFor("second")];
    project.write("agent", `echo thinking; ${first}; echo '${MARKUP}' | tee greeting.txt; ${second}`);
    project.keystone("add", "d", "Add a greeting");
    const page = await project.open(hurried);
    await shows(card(page, "Logs"), "No agent has run.");
    const working = project.work();
    await shows(card(page, "Logs"), "Live", "thinking");
    project.write("first", "");
    await shows(card(page, "Logs"), "Live", `thinking ${MARKUP}`);
    project.write("second", "");
    await working;
    await shows(card(page, "What changed"), "A new run: d-run-1, succeeded", "A new review: d-check-1, passed");
    assert.equal(await button(page, "Land").count(), 0);
    await button(page, "Refresh").click();
    await lists(additions(page), [MARKUP]);
    await shows(card(page, "Runs"), "d-run-1 succeeded", "/agent");
    await lacks(card(page, "Logs"), /Live/);

    project.push("keystone/d", "echo unseen >> greeting.txt");
    await shows(main(page), "This has changed since you opened it.");
    await button(page, "Land").click();
    await page.getByRole("alert").waitFor();
    await shows(card(page, "What changed"), "The commit: was", "The diff: is different");
    await lists(additions(page), [MARKUP]);
    assert.deepEqual(project.landed(), ["Edit"]);
  });

  test("a run that begins while the page loads is not taken for one that died", async (t) => {
    const project = new Project(t);
    project.write("agent", `touch ${t.folder}/begun; ${project.waitFor("end")}`);
    project.keystone("add", "d", "Add a greeting");
    let working;
    const beginRun = async (route) => {
      working ??= project.work().catch(() => {});
      await eventually(() => project.sh(`test -e ${t.folder}/begun`));
      await route.continue();
    };
    const page = await project.open({
      polls: false,
      prepare: (page) => page.route("**/records/executions?*", beginRun),
    });
    await shows(card(page, "Decision"), "queued");
    await lacks(main(page), /unfinished/);
    project.write("end", "");
    await working;
  });

  test("Rework and Reject are refused when stale, and keep what was typed", async (t) => {
    const project = new Project(t);
    await project.deliver();
    const page = await project.open({ polls: false });
    const reason = page.getByLabel("Reason");
    assert.ok(await button(page, "Rework").isDisabled());
    await reason.fill("Make it warmer");
    project.keystone("assurance", "finding", "d-check-1", "It shouts");
    for (const name of ["Land", "Rework"]) {
      await button(page, name).click();
      await shows(page.getByRole("alert"), REFUSED);
      await shows(card(page, "What changed"), "A new finding: It shouts");
    }
    await button(page, "Refresh").click();
    assert.equal(await reason.inputValue(), "Make it warmer");
    await button(page, "Rework").click();
    await shows(main(page), "Sent back.");
    await shows(card(page, "Directive"), /Add a greeting .*Make it warmer/);
    assert.equal(await reason.inputValue(), "");
    assert.equal(await button(page, "Land").count(), 0);

    await reason.fill("Not needed");
    project.keystone("rework", "d", "And shorter");
    const reject = async () => {
      await button(page, "Reject").click();
      await button(page, "Reject for good").click();
    };
    await reject();
    await shows(card(page, "What changed"), "The instructions", "And shorter");
    await button(page, "Refresh").click();
    await reject();
    await shows(main(page), "Rejected.", "It was dropped: Not needed");
    assert.equal(await card(page, "Decision").getByRole("button").count(), 0);

    project.keystone("goal", "close", "d", "--drop");
    await page.reload();
    await shows(stage(page, "Goal"), "Goal dropped");
    await lacks(stage(page, "Goal"), /done/i);
  });

  test("every review stays, a permit can be revoked, and Land checks again on a target that has moved", async (t) => {
    const project = new Project(t);
    project.write("check", "echo it broke; exit 3");
    await project.deliver().catch(() => {});
    project.keystone("assurance", "finding", "d-check-1", "It shouts");
    project.write("check", `if test -f rival; then echo checking again; ${project.waitFor("go")}; fi`);
    project.keystone("assurance", "review", "again", "--run", "d-run-1");
    project.keystone("identity", "grant", "d", "--basis", project.keystone("show", "d").basis);
    const page = await project.open(hurried);
    const reviews = [/again passed .* d-check-1 failed/, "exit status 3 it broke", "finding 1 It shouts"];
    await shows(card(page, "Reviews"), ...reviews);
    await button(page, "Revoke the permit").click();
    await shows(stage(page, "Permit"), "revoked");
    await lacks(main(page), /allowed by|Revoke the permit/);

    project.push("main", "touch rival");
    await button(page, "Land").click();
    await shows(card(page, "Logs"), "Live", "checking again");
    await shows(main(page), "Landing…");
    assert.ok(await button(page, "Reject").isDisabled());
    project.write("go", "");
    await shows(main(page), "Landed on main as");
    await shows(card(page, "Decision"), "closed", new RegExp(`On \\d+/\\d+/\\d+, .* allowed by ${PERSON}`));
    await lacks(main(page), /Landing…|has changed|not merged/);
    await shows(card(page, "Reviews"), ...reviews);
    await lists(additions(page), ["Hello"]);
    assert.equal(project.landed().length, 3);
  });

  test("a check that fails on the moved target stops a landing, and says so", async (t) => {
    const project = new Project(t);
    project.write("check", "test ! -f rival");
    await project.deliver();
    const page = await project.open({ polls: false });
    await button(page, "Land").waitFor();
    project.push("main", "touch rival");
    await button(page, "Land").click();
    await shows(page.getByRole("alert"), "a check failed");
    await shows(card(page, "Decision"), "check failed");
    assert.equal(await button(page, "Land").count(), 0);
  });

  test("a landing that was left unfinished can only be finished", async (t) => {
    const project = new Project(t);
    await project.deliver();
    project.keystone("identity", "grant", "d", "--basis", project.keystone("show", "d").basis);
    project.keystone("ledger", "merge", "d");
    const page = await project.open();
    await lists(card(page, "Decision").getByRole("button"), ["Finish landing"]);
    await button(page, "Finish landing").click();
    await shows(card(page, "Decision"), "closed", "It was merged into main");
    assert.equal(project.landed().length, 2);
  });

  test("a change lands through GitHub", async (t) => {
    const project = new Project(t);
    const [flags] = await Promise.all([project.github(), project.deliver()]);
    const page = await project.open({ flags });
    await shows(card(page, "Decision"), "It goes through a pull request of");
    await button(page, "Land").click();
    await shows(main(page), "Landed on main as", `allowed by ${PERSON}`);
    assert.equal(project.landed()[0], "Merge pull request #1 from keystone/d");
  });

  test("a diff has line numbers, folds what is large, and is reached from the list of files", async (t) => {
    const project = new Project(t);
    project.write(
      "agent",
      `touch greeting.txt; sed 's/^20$/twenty/' numbers.txt > renamed.txt; rm numbers.txt; seq 200000 > large.txt
      printf 'a\\342\\200\\256b\\n++ b/x\\n' > 'z "odd" name'; printf '\\0' > image.bin`,
    );
    await project.deliver();
    const page = await project.open();
    await page.setViewportSize({ width: 375, height: 700 });
    const file = (name) => card(page, "Diff").locator("details", { hasText: name });
    await shows(card(page, "Files"), "6 files", "image.bin binary added", "numbers.txt removed −40");
    await shows(file("numbers.txt"), "numbers.txt → renamed.txt");
    await lists(additions(page), ["twenty", "aU+202Eb", "++ b/x"]);
    await lists(file("numbers.txt").locator('[data-before="20"], [data-after="20"]'), ["20", "twenty"]);
    await shows(file("large.txt"), "folded");
    await file("numbers.txt").locator("summary").click();
    await lists(file("numbers.txt").locator("ins"), []);

    await link(card(page, "Files"), "large.txt").click();
    await button(page, "Show 500 more lines").click();
    await file("large.txt").locator('[data-after="900"]').waitFor();
    await shows(card(page, "Diff"), "The longest files are cut short.");
    const isInView = async (name) => assert.ok(Math.abs((await file(name).boundingBox()).y - 300) < 350);
    await link(card(page, "Files"), 'z "odd" name').click();
    await eventually(() => isInView('z "odd" name'));
    await page.evaluate(() => scrollTo(0, 0));
    await page.reload();
    await eventually(() => isInView('z "odd" name'));
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  });
});
