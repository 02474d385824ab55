// Runs the real gateway on loopback, with a scratch store.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { Client, type ClientOptions } from "../../src/index.js";

export const ROOT = fileURLToPath(new URL("../../../..", import.meta.url));
export const KSLATE = resolve(process.env.KSLATE_TEST_BIN ?? join(ROOT, "bin"), "kslate");

export const tokenOf = (name: string) => `s3cret.${name}.token`;

export class Gateway {
  url = "";
  #process?: ChildProcess;

  private constructor(readonly folder: string) {}

  /** `policy` is YAML text. Each of `names` gets a key, as the identity `apikey:NAME`. */
  static async start(policy: string, names = ["lead", "worker/0", "worker/1", "guest"]): Promise<Gateway> {
    const gateway = new Gateway(await mkdtemp(join(tmpdir(), "kslate-")));
    const keys = names.map((name) => ({ name, token: tokenOf(name) }));
    await writeFile(join(gateway.folder, "policy.yaml"), policy);
    await writeFile(join(gateway.folder, "keys.yaml"), JSON.stringify({ keys }), { mode: 0o600 });
    await gateway.restart();
    return gateway;
  }

  client(name = "lead", options: ClientOptions = {}): Client {
    return new Client({ server: this.url, apikey: tokenOf(name), ...options });
  }

  /** Kills the process if it runs, and starts another on the same store and port. */
  async restart(): Promise<void> {
    await this.kill();
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const flags = ["--policy", "policy.yaml", "--apikeys", "keys.yaml", "--store", "data", "--listen", listen];
    const child = spawn(KSLATE, ["serve", ...flags], { cwd: this.folder, stdio: ["ignore", "ignore", "pipe"] });
    this.#process = child;
    this.url = await new Promise((listening, failed) => {
      let last = "";
      child.on("error", failed).on("close", () => failed(new Error(`the gateway ended: ${last}`)));
      createInterface(child.stderr).on("line", (line) => {
        last = line;
        if (line.includes('"event":"listening"')) listening(JSON.parse(line).url);
      });
    });
  }

  /** Ends the process with SIGKILL, and keeps the store. */
  async kill(): Promise<void> {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
  }

  /** Ends the process, and removes its files. */
  async close(): Promise<void> {
    await this.kill();
    await rm(this.folder, { recursive: true });
  }
}
