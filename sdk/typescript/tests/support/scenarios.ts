// The files that both SDKs' tests share.

import { readFileSync } from "node:fs";

import { ROOT } from "./gateway.js";

export const sharedFile = (name: string) => readFileSync(`${ROOT}/tests/sdk_scenarios/${name}`, "utf8");

/** A policy with one copy of the scenarios' class under each name. */
export function policyOf(...classes: string[]): string {
  return classes.map((name) => sharedFile("policy.yaml").replace("own-class", name)).join("---\n");
}
