// What a reviewer may decide, and the writes that rest on exactly what was shown.

import { Refusal, fieldPath, recordPath, write } from "../gateway/api";
import { display } from "../gateway/json";
import { may } from "../gateway/session";
import type { Class, FieldSpec, Identity, Premise, Row } from "../gateway/types";
import { carriedPremises } from "./grounds";
import { type Snapshot, readView } from "./snapshot";

/** The gateway's limit for one write. */
const MOST_PREMISES = 256;

interface Steps {
  initial?: unknown[];
  transitions?: Record<string, unknown[]>;
}

export interface Decision {
  field: string;
  value: unknown;
  evidence?: string;
  to?: string;
  expires_seconds?: number;
}

/** The fields that take a decision on what one has seen, and that the user may write. */
export function decisionFields(who: Identity, definition: Class): string[] {
  return Object.entries(definition.fields)
    .filter(
      ([name, { mode, basis }]) =>
        (mode === "authority" || (basis === "required" && mode !== "task")) && may(who, "write", definition, name),
    )
    .map(([name]) => name);
}

export function isAmong(values: unknown[], value: unknown): boolean {
  return values.some((each) => JSON.stringify(each) === JSON.stringify(value));
}

/** The values of its enum that a field may take next; all of them if its value is redacted or hidden. */
export function nextValues({ definition, view }: Snapshot, field: string): unknown[] | undefined {
  const spec: (FieldSpec & Steps) | undefined = definition.fields[field];
  if (!spec?.enum) return undefined;
  const current = view?.record.fields[field];
  if (view && (!current || current.redacted)) return spec.enum;
  if (!isAmong(spec.enum, current?.value)) return spec.initial ?? spec.enum;
  if (!spec.transitions) return spec.enum;
  return new Map(Object.entries(spec.transitions)).get(display(current?.value)) ?? [];
}

/** Whether a grant's `to`, which is an identity or `role:NAME`, could spend the field. */
export function maySpend(to: string, definition: Class, field: string): boolean {
  if (to.startsWith("role:")) {
    const spends = new Map(Object.entries(definition.roles)).get(to.slice("role:".length))?.spend ?? [];
    return spends.includes(field) || spends.includes("*");
  }
  // A grant names one identity, so a pattern is nobody's.
  return !to.split(/[:/]/).includes("*") && may({ identity: to, identity_strength: "" }, "spend", definition, field);
}

/** What a write of the field rests on from then on. It is the same whether or not the record exists yet. */
export function premisesOf(snapshot: Snapshot, who: Identity, field: string): Premise[] {
  const { name, definition, view, grounds } = snapshot;
  const spec = definition.fields[field];
  const isInput = (other: string) => definition.fields[other]?.mode !== "task" && may(who, "read", definition, other);
  const required =
    spec?.depends_on ?? (spec?.premises === "required" ? Object.keys(definition.fields).filter(isInput) : []);
  const premises: Premise[] = [
    ...required.map((other) => ({ field: other, version: view?.record.fields[other]?.version ?? 0 })),
    ...carriedPremises(grounds).map((each) =>
      each.record === name ? { field: each.field, version: each.version } : each,
    ),
  ];
  const others = premises.filter((premise) => premise.record || premise.field !== field);
  const distinct = new Map(others.map((premise) => [`${premise.record} ${premise.field}`, premise]));
  return [...distinct.values()].slice(0, MOST_PREMISES);
}

/**
 * A basis cannot say that a record does not exist, and premises that its fields are unwritten would outlast the write:
 * any later value would lapse a grant. So a record that was absent is looked for once more, just before the write.
 */
async function guards(snapshot: Snapshot, who: Identity, field: string): Promise<object> {
  const { name, view, epoch } = snapshot;
  if (!view && (await readView(name))) throw new Refusal(409, "STALE_BASIS", `${name} was created since you looked`);
  return { basis: view?.basis, epoch, based_on: premisesOf(snapshot, who, field) };
}

export async function decide(snapshot: Snapshot, who: Identity, { field, ...members }: Decision): Promise<unknown> {
  const mode = snapshot.definition.fields[field]?.mode;
  const body = {
    ...members,
    ...(await guards(snapshot, who, field)),
    answers: snapshot.asked?.request.seq,
    expected_version:
      mode === "versioned" || mode === "authority" ? (snapshot.view?.record.fields[field]?.version ?? 0) : undefined,
  };
  const path = fieldPath(snapshot.name, field);
  return mode === "authority"
    ? write("POST", `${path}/grant`, body)
    : write(mode === "append" ? "POST" : "PUT", path, body);
}

export async function decline(snapshot: Snapshot, who: Identity, request: Row, evidence?: string): Promise<unknown> {
  return write("POST", `${recordPath(snapshot.name)}/requests/${request.seq}/decline`, {
    evidence,
    ...(await guards(snapshot, who, request.field ?? "")),
  });
}
