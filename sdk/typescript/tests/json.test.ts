import { expect, test } from "vitest";

import { parseJson, stringifyJson } from "../src/index.js";

test.each([
  ["9007199254740991", 9007199254740991],
  ["9007199254740992", 9007199254740992n],
  ["-9223372036854775808", -(2n ** 63n)],
  ['{"a":[18446744073709551615]}', { a: [2n ** 64n - 1n] }],
  ["100000000000000000000", 1e20],
  ["[0.12345678901234568,1e+21,9007199254740993]", [0.12345678901234568, 1e21, 9007199254740993n]],
  ['["\\" 9007199254740993 \\\\",9007199254740993]', ['" 9007199254740993 \\', 9007199254740993n]],
])("%s is parsed and printed exactly", (text, value) => {
  expect(parseJson(text)).toEqual(value);
  expect(stringifyJson(value)).toBe(text);
});

test("a member named __proto__ stays a member", () => {
  const text = '{"__proto__":{"id":9007199254740993}}';
  expect(stringifyJson(parseJson(text))).toBe(text);
});

test.each([[NaN], [[Infinity]], [2n ** 64n], [new Map()], [{ forgotten: Promise.resolve() }], [undefined]])(
  "%o is refused",
  (value) => expect(() => stringifyJson(value)).toThrow(/JSON cannot hold|64 bits/),
);

test("an invalid date is refused", () => {
  expect(() => stringifyJson({ due: new Date("soon") })).toThrow("JSON cannot hold an invalid Date");
});
