import { readFileSync } from "node:fs";

import { expect, test } from "vitest";

import { ROOT } from "./support/gateway.js";

function whatUsersGet(path: string, built: string) {
  const manifest = JSON.parse(readFileSync(`${ROOT}/${path}`, "utf8").replaceAll(built, "BUILT"));
  const members = ["name", "version", "type", "engines", "files", "exports"];
  return [...members, "dependencies", "peerDependencies", "peerDependenciesMeta"].map((name) => manifest[name]);
}

test("a git URL gives the same package as npm pack", () => {
  expect(whatUsersGet("package.json", "build/typescript")).toEqual(whatUsersGet("sdk/typescript/package.json", "dist"));
});
