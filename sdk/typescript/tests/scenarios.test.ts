// The scenarios that both SDKs must pass.

import { afterAll, beforeAll, test } from "vitest";

import { parseJson, stringifyJson } from "../src/index.js";
import { Gateway } from "./support/gateway.js";
import { Player, type Step } from "./support/player.js";
import { policyOf, sharedFile } from "./support/scenarios.js";

const SCENARIOS = ["client.json", "run.json"]
  .flatMap((file) => Object.entries(parseJson(sharedFile(file)) as Record<string, Step[]>))
  .map(([name, steps], index) => ({ name, steps, cls: `class-${index}` }));

let gateway: Gateway;

beforeAll(async () => {
  gateway = await Gateway.start(policyOf(...SCENARIOS.map(({ cls }) => cls)));
});
afterAll(() => gateway.close());

for (const { name, steps, cls } of SCENARIOS) {
  test.concurrent(name, async () => {
    await new Player(gateway).play(parseJson(stringifyJson(steps).replaceAll("own-class", cls)) as Step[]);
  });
}
