// A gateway that serves the LangGraph template's policy.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { Gateway, KSLATE, ROOT } from "./gateway.js";

export const AGENT = "agent/a";

export function startGateway(): Promise<Gateway> {
  return Gateway.start(readFileSync(join(ROOT, "src/cli/templates/langgraph.yaml"), "utf8"), [AGENT]);
}

/** Leaves the store as an orderly stop does, with its write-ahead log folded into the main file. */
export async function stopInOrder(gateway: Gateway): Promise<void> {
  await gateway.kill();
  const flags = ["--policy", "policy.yaml", "--apikeys", "keys.yaml", "--store", "data", "--listen", "127.0.0.1:0"];
  const child = spawn(KSLATE, ["serve", ...flags], { cwd: gateway.folder, stdio: ["ignore", "ignore", "pipe"] });
  createInterface(child.stderr).on("line", (line) => {
    if (line.includes('"event":"listening"')) child.kill("SIGTERM");
  });
  await once(child, "close");
}
