// A repository with Keystone in it, a bare remote beside it, and `keystone studio` over both.

import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Server, program } from "./support.js";

const GIT_CONFIG = "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n";
const near = (path) => fileURLToPath(new URL(path, import.meta.url));
const PYTHONPATH = ["../../scripts", "../../tests/e2e/support"].map(near).join(delimiter);

/** Its agent is the script `agent`, and its check the script `check`. */
export class Project {
  constructor({ folder, own, visit }) {
    Object.assign(this, { folder, own, visit });
    const env = { PATH: process.env.PATH, HOME: join(folder, "home"), GIT_CONFIG_NOSYSTEM: "1" };
    this.options = { cwd: folder, env };
    for (const name of ["home", "tmp"]) mkdirSync(join(folder, name));
    this.write("home/.gitconfig", GIT_CONFIG);
    this.write("agent", "echo Hello >> greeting.txt");
    this.write("check", "test -f greeting.txt");
    this.sh("git init -q --bare remote.git; git clone -q remote.git work");
    this.options.cwd = join(folder, "work");
    this.push("main", "seq 40 > numbers.txt");
    this.keystone("init", "--agent", `sh -e ${folder}/agent`, "--check", `sh -e ${folder}/check`, "--retries", "0");
  }

  write(name, text) {
    writeFileSync(join(this.folder, name), text);
  }

  /** Shell text that waits until the test writes the file `name`, or ends. */
  waitFor(name) {
    return `until test -e ${this.folder}/${name} || ! test -d ${this.folder}; do sleep 0.05; done`;
  }

  run(command, ...words) {
    return execFileSync(command, words, { ...this.options, encoding: "utf8", stdio: "pipe" }).trim();
  }

  sh(script) {
    return this.run("sh", "-ec", script);
  }

  keystone(...words) {
    return JSON.parse(this.run(program("keystone"), "--json", ...words));
  }

  /** Commits what `script` does on top of the remote's branch, as somebody else would. */
  push(branch, script) {
    this.sh(`git fetch -q; git checkout -q -B ${branch} origin/${branch} || git checkout -q -b ${branch}
      ${script}
      git add -A; git commit -q -m Edit; git push -q origin ${branch}`);
  }

  /** The subjects of the commits on the remote's `main`, newest first. */
  landed() {
    return this.sh("git -C ../remote.git log --first-parent --format=%s main").split("\n");
  }

  work() {
    return promisify(execFile)(program("keystone"), ["work"], this.options);
  }

  /** Brings the change `d` to where it may land. */
  async deliver(instructions = "Add a greeting") {
    this.keystone("add", "d", instructions);
    await this.work();
  }

  /** Starts the mock, and gives the flags that lead to it. */
  async github() {
    const mock = new Server();
    this.own(mock);
    const env = { ...this.options.env, PYTHONPATH };
    await mock.run("/usr/bin/python3", ["-B", near("github_mock.py"), this.folder], { env }, "stdout", (line) => line);
    const [url, repository, token] = mock.url.split(" ");
    this.options.env.GITHUB_TOKEN = token;
    return ["--github", repository, "--github-api", url];
  }

  async studio(...flags) {
    const server = new Server();
    this.own(server);
    const urlIn = (line) => /^http\S+/.exec(line)?.[0];
    await server.run(program("keystone"), ["studio", ...flags], this.options, "stdout", urlIn);
    return server;
  }

  /** Opens the page of `d`. Without `polls`, the page learns nothing until it acts. */
  async open({ flags = [], ...options } = {}) {
    const { url } = await this.studio(...flags);
    return this.visit(url.replace("#/", "#/changes/d"), options);
  }
}
