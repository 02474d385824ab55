// Checks that src/openapi.ts is what the gateway's OpenAPI document generates. `npm run generate` rewrites it.

import { readFile } from "node:fs/promises";

import openapiTS, { astToString, type OpenAPI3, type SchemaObject } from "openapi-typescript";
import { afterAll, beforeAll, expect, test } from "vitest";

import * as kslate from "../src/index.js";
import { Gateway, ROOT } from "./support/gateway.js";

const HEADER = "// Generated from the gateway's OpenAPI document by `scripts/typescript.sh generate`. Do not edit.\n\n";

interface Operation {
  operationId: string;
  parameters: { name: string; in: string; required: boolean; description: string; schema: object }[];
  requestBody?: { content: { "application/json": { schema: SchemaObject } } };
  responses: Record<string, { description: string }>;
}

let gateway: Gateway;
let document: OpenAPI3;
let operations: Operation[];

beforeAll(async () => {
  gateway = await Gateway.start(await readFile(`${ROOT}/tests/policies/owners.yaml`, "utf8"));
  document = (await (await fetch(`${gateway.url}/v1/openapi.json`)).json()) as OpenAPI3;
  operations = Object.values(document.paths ?? {}).flatMap((methods) => Object.values(methods));
});
afterAll(() => gateway.close());

/** The members of a write's body, or of a read's query. */
function inputOf({ requestBody, parameters }: Operation): SchemaObject {
  if (requestBody) return requestBody.content["application/json"].schema;
  const query = parameters.filter((parameter) => parameter.in === "query");
  return {
    type: "object",
    properties: Object.fromEntries(query.map(({ name, schema, description }) => [name, { ...schema, description }])),
    required: query.filter((parameter) => parameter.required).map((parameter) => parameter.name),
  } as SchemaObject;
}

test("the generated types are current", async () => {
  // Whole paths would repeat every refusal for every operation.
  const inputs = Object.fromEntries(operations.map((one) => [`${one.operationId}_input`, inputOf(one)]));
  const schemas = { ...document.components?.schemas, ...inputs };
  const types = await openapiTS({ ...document, paths: {}, components: { schemas } }, { emptyObjectsUnknown: true });
  await expect(HEADER + astToString(types)).toMatchFileSnapshot("../src/openapi.ts");
});

test("each operation has a method", () => {
  const methods = operations.map((one) => one.operationId.replace(/_(.)/g, (_, letter) => letter.toUpperCase()));
  expect(methods.filter((name) => !(name in kslate.Client.prototype))).toEqual([]);
});

test("each error code has a class", () => {
  const meanings = Object.values(operations[0]!.responses).map((response) => response.description);
  const codes = [...meanings.join(" ").matchAll(/`([A-Z_]+)`:/g)].map((match) => match[1]);
  const classes = Object.values(kslate).map((exported) => (exported as { code?: string }).code);
  expect(classes.filter(Boolean).sort()).toEqual(codes.sort());
});
