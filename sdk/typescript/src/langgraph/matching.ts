// The store's filters on values, and its conditions on namespaces.

import { isDeepStrictEqual } from "node:util";

import type { MatchCondition } from "@langchain/langgraph-checkpoint";

/** An object in `wanted` holds operators, or the members that `value` must have. */
export function matches(value: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted)) {
    return Array.isArray(value) && value.length === wanted.length && wanted.every((one, i) => matches(value[i], one));
  }
  if (!isPlainObject(wanted)) return isDeepStrictEqual(value ?? null, wanted ?? null);
  const members = Object.entries(wanted);
  if (members.some(([name]) => name.startsWith("$"))) return members.every((test) => passes(value, ...test));
  return isPlainObject(value) && members.every(([name, inner]) => matches(value[name], inner));
}

export function meets(namespace: string[], { matchType, path }: MatchCondition): boolean {
  const start = matchType === "prefix" ? 0 : namespace.length - path.length;
  return path.length <= namespace.length && path.every((label, i) => label === "*" || label === namespace[start + i]);
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

function passes(value: unknown, name: string, operand: unknown): boolean {
  const equals = (other: unknown) => isDeepStrictEqual(value ?? null, other);
  const comparable = typeof value === typeof operand && value !== null;
  const [left, right] = [value, operand] as [number, number];
  switch (name) {
    case "$eq":
    case "$ne":
      return equals(operand) === (name === "$eq");
    case "$in":
    case "$nin":
      return (operand as unknown[]).some(equals) === (name === "$in");
    case "$gt":
      return comparable && left > right;
    case "$gte":
      return comparable && left >= right;
    case "$lt":
      return comparable && left < right;
    case "$lte":
      return comparable && left <= right;
    default:
      throw new TypeError(`a filter has no operator ${name}`);
  }
}
