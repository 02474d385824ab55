// Why a write was refused, in words. A row keeps its refusal's code and findings, but not its message.

import type { Moved, Row } from "./types";

/** By a row's `reason`. */
const REASONS = new Map([
  ["forgotten", "the gateway no longer had what its author had read"],
  ["unknown_handle", "its author had seen another history of the record"],
  ["cancelled", "the task had been cancelled"],
  ["incomplete", "a field that the task requires was unwritten or unusable"],
  ["blocked", "a task that it needs was not done"],
  ["delayed", "the task's delay had not ended"],
  ["none", "nothing had been granted"],
  ["revoked", "the grant had been revoked"],
  ["other_holder", "the grant was for another identity or role"],
  ["other_action", "the grant was for another action"],
  ["expired", "the grant had expired"],
  ["mode", "the field's mode did not take that operation"],
  ["type", "its value was not of the field's type"],
  ["enum", "its value was none of those that the field allows"],
  ["schema", "its value did not match the field's schema"],
  ["needs", "its value was not a list of ids of tasks"],
  ["priority", "its value was a task's priority, and was not a number"],
  ["not_before", "its value said when a task may start, and was not a time"],
  ["version_missing", "it did not say which version of the field it expected"],
  ["version_unwanted", "it expected a version, and the field's mode checks none"],
  ["version_ahead", "it had read to a version that the record had not reached"],
  ["duration", "its lease, postponement or grant was too long or too short"],
  ["release", "it asked for things that do not go together, such as to finish a task and keep it"],
  ["fence", "its fence named a field that is no task"],
  ["grantee", "it was for a role that may not spend the grant"],
  ["answers", "it answered a row that was no request for this field"],
  ["sections", "its checkpoint lacked a required section"],
]);

/** By its `outcome`, where the row says no more. */
const OUTCOMES = new Map([
  ["ABORTED", "another write of its transaction was refused"],
  ["ALREADY_ANSWERED", "the request already had its answer"],
  ["ALREADY_SPENT", "the grant had already been spent"],
  ["BAD_CITATION", "it cited a row that did not exist, or that its author could not read"],
  ["CHECKPOINT_REQUIRED", "a role had yet to save its checkpoint"],
  ["CLASS_GONE", "the class had been removed"],
  ["CYCLE", "the task would have come to need itself"],
  ["EVIDENCE_REQUIRED", "it gave no evidence, and had to"],
  ["HELD", "the task was held, and its lease was live"],
  ["ILLEGAL_TRANSITION", "the field could not take that value next"],
  ["KEY_REUSED", "its idempotency key belonged to another request"],
  ["MALFORMED", "it did not fit the field's mode, type or limits"],
  ["NOT_HOLDER", "its author did not hold the current claim"],
  ["PREMISE_REQUIRED", "it lacked a premise, fence or basis that was required"],
  ["SCOPE_DENIED", "its author's roles did not allow it"],
  ["TOO_LARGE", "it was past a limit on size"],
  ["WEAK_IDENTITY", "it needed a stronger credential than its author's"],
]);

/** An ILLEGAL_TRANSITION, by its `op`. */
const NOTHING_TO_DO = new Map([
  ["cancel", "the task was already done or cancelled"],
  ["force_release", "nobody held the task"],
]);

function nameOf({ record, field }: Moved): string {
  return record ? `${record}/${field}` : `${field}`;
}

export function movedText(moved: Moved): string {
  const { record, field, kind, declared_version: declared = 0, current_version: current = 0, author } = moved;
  if (!field) return moved.current_digest === null ? `${record} did not exist` : `${record} had changed`;
  const name = nameOf(moved);
  if (current > declared) return `${name} moved from v${declared} to v${current}${author ? `, by ${author}` : ""}`;
  if (current < declared) return `${name} was ${current ? `at v${current}` : "unwritten or gone"}, not at v${declared}`;
  return kind === "need" ? `${name} was not done` : `${name}@${declared} was from another life of its record`;
}

function fenceText(moved: Moved, row: Row, standing?: Row): string {
  const name = nameOf(moved);
  if (!moved.current_version) return `nobody had claimed ${name}`;
  const isKnown = standing && !moved.record && standing.field === moved.field;
  const holder = isKnown && `${name} was held by ${standing.owner ?? "nobody"}`;
  if (moved.declared_version !== moved.current_version)
    return holder ? `${movedText(moved)}; ${holder}` : movedText(moved);
  if (isKnown && standing.owner === row.author) return movedText(moved);
  if (holder) return holder;
  // The version may be a release, so its author need not have held the task.
  if (moved.author !== row.author) return `${name}@${moved.current_version} belonged to ${moved.author}`;
  return `its author did not hold ${name}@${moved.current_version}`;
}

function staleText(row: Row, standing?: Row): string {
  const { expected_version: expected, current_version: current } = row;
  if (row.op === "checkpoint") return "it named a version or a life of the record that did not match";
  if (expected === undefined || expected === current) return "it was meant for another life of the record";
  const by = standing && expected < (current ?? 0) ? `, by ${standing.author}` : "";
  return `expected v${expected}, found v${current}${by}`;
}

/** The field whose last write before `row` would say more about its refusal. */
export function contestedField(row: Row): string | undefined {
  if (["HELD", "NOT_HOLDER", "STALE", "ALREADY_SPENT"].includes(row.outcome)) return row.field;
  return row.moved?.find((moved) => moved.kind === "fence" && !moved.record)?.field;
}

/** Empty for an applied row. `standing` is that last write of the `contestedField`, if the caller has it. */
export function causeOf(row: Row, standing?: Row): string {
  if (row.moved?.length) {
    const text = (moved: Moved) =>
      moved.kind === "fence" ? `its fence failed: ${fenceText(moved, row, standing)}` : movedText(moved);
    return row.moved.map(text).join("; ");
  }
  if (row.reason) return REASONS.get(row.reason) ?? row.reason;
  if (row.outcome === "STALE") return staleText(row, standing);
  if (standing?.owner && row.outcome === "HELD") return `${standing.owner} was holding it`;
  if (standing && row.outcome === "ALREADY_SPENT") return `${standing.author} had already spent the grant`;
  if (standing && row.outcome === "NOT_HOLDER" && standing.owner !== row.author)
    return `${row.field} was held by ${standing.owner ?? "nobody"}`;
  return (row.outcome === "ILLEGAL_TRANSITION" && NOTHING_TO_DO.get(row.op)) || (OUTCOMES.get(row.outcome) ?? "");
}
