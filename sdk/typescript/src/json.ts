// JSON that keeps 64-bit integers whole. Node 20's own parser rounds them, and its printer refuses a bigint.

import { randomUUID } from "node:crypto";

const LEAST = -(2n ** 63n);
const MOST = 2n ** 64n - 1n;
// A bigint passes through the built-in JSON as a string with this prefix, which never leaves the process.
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
const MAY_BE_UNSAFE = /(?:^|[\s:,[-])\d{16}/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;

const fits64Bits = (integer: bigint) => LEAST <= integer && integer <= MOST;

/** Like `JSON.parse`, but a 64-bit integer that a number cannot hold safely becomes a bigint. */
export function parseJson(text: string): unknown {
  if (!MAY_BE_UNSAFE.test(text)) return JSON.parse(text);
  let inString = false;
  const marked = text.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') inString = !inString;
    if (inString || !/^-?[1-9]\d{15,19}$/.test(token) || Number.isSafeInteger(Number(token))) return token;
    return fits64Bits(BigInt(token)) ? `"${MARK}${token}"` : token;
  });
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

/** Like `JSON.stringify`, but it prints a bigint, and throws for what that would turn into `null` or `{}`. */
export function stringifyJson(value: unknown): string {
  const text: string | undefined = JSON.stringify(value, function (this: Record<string, unknown>, name, member) {
    // A program may have given bigints a `toJSON`, which has run by now.
    const original = this[name];
    if (typeof original === "bigint") member = original;
    if (typeof member === "bigint") {
      if (!fits64Bits(member)) throw new RangeError(`${member} does not fit in 64 bits`);
      return `${MARK}${member}`;
    }
    if (typeof member === "number" && !Number.isFinite(member)) throw new RangeError(`JSON cannot hold ${member}`);
    if (original instanceof Date && member === null) throw new RangeError("JSON cannot hold an invalid Date");
    if (member instanceof Map || member instanceof Set || member instanceof Promise) {
      throw new TypeError(`JSON cannot hold a ${member.constructor.name}`);
    }
    return member;
  });
  if (text === undefined) throw new TypeError(`JSON cannot hold a value of type ${typeof value}`);
  return text.replace(MARKED, "$1");
}
