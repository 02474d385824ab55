// A Keystone change, as `keystone studio` gives it.

import { gather, getIfShown, recordPath, write } from "../gateway/api";
import { stateOf } from "../gateway/states";
import type { Forge, Shown } from "../gateway/types";

export const POLL_MS = 3000;
const MOST_RECORDS = 1000;

export interface Stage {
  owner: string;
  state: "done" | "open" | "stale" | "failed" | "pending";
  what: string;
  record?: string;
  at?: string;
}

/** How a program ended. `failure` says why it was ended, or has no result. */
export interface Output {
  exit_status?: number;
  failure?: string;
  output?: string;
  output_truncated?: boolean;
}

export interface Check extends Output {
  command: string;
}

export interface Review {
  record: string;
  commit: string;
  at: string;
  state: "passed" | "failed" | "unfinished";
  checks: Check[];
}

export interface Finding {
  /** The review's id. Each review numbers its own findings. */
  review: string;
  number: number;
  text?: string;
  blocking: boolean;
  resolution?: string;
}

export interface Run {
  record: string;
  at: string;
  state: "succeeded" | "failed" | "running" | "unfinished" | "redacted";
  /** Why it failed. */
  ending: string;
  command: string;
  commits: string[];
}

export interface ChangedFile {
  path: string;
  status: string;
  kind?: string;
  added?: number;
  removed?: number;
}

/** A copy of a file, with its `text`, or of a record, with its `values`. */
export interface PackItem {
  file?: string;
  record?: string;
  reason: string;
  text?: string;
  values?: unknown;
}

interface Overview {
  id: string;
  state: string;
  /** With the reasons for each rework. */
  instructions: string;
  goal: string;
  remote: string;
  branch: string;
  target: string;
  commit: string;
  /** For approving and landing. */
  basis: string;
  /** For sending back and rejecting. */
  work_basis: string;
  /** Only the digest is left of a pack that is gone. */
  context?: { digest: string; record?: string; items?: PackItem[] };
  stages: Stage[];
  reviews: Review[];
  obstacles: string[];
  warnings: string[];
  findings: Finding[];
  files: ChangedFile[];
  diff?: string;
  diff_truncated?: boolean;
}

export interface Change extends Overview {
  purpose: string;
  goalState: string;
  runs: Run[];
  /** The digest of its permit, if that is neither spent, revoked nor expired. */
  permit?: string;
  /** Where an earlier attempt to land it went. */
  forge?: Forge;
  /** By record. */
  epochs: Record<string, string | undefined>;
}

export function command<T>(name: string, given: Record<string, string | undefined> = {}): Promise<T> {
  return write<T>("POST", `/keystone/${name}`, given, true);
}

export const shortCommit = (commit: string): string => commit.slice(0, 12);

export const succeeded = ({ exit_status, failure }: Output): boolean => exit_status === 0 && !failure;

export function endingOf(output: Output): string {
  if (succeeded(output)) return "";
  return output.failure ?? (output.exit_status === undefined ? "no result" : `exit status ${output.exit_status}`);
}

export function stageOf(change: Overview, owner: string): Stage | undefined {
  return change.stages.find((stage) => stage.owner === owner);
}

function runOf({ record, created_at, fields }: Shown, overview: Overview): Run {
  const start = fields.start?.value as { agent?: string; command: string[] } | undefined;
  const result = (fields.result?.value ?? {}) as Output & { commits?: string[] };
  const run = {
    record,
    at: created_at,
    ending: "",
    command: start?.agent ?? start?.command.join(" ") ?? "",
    commits: result.commits ?? [],
  };
  if (fields.start?.redacted || fields.result?.redacted) return { ...run, state: "redacted" };
  // The record of a run that died still says that it is running. Only the overview looks for its process.
  const stage = stageOf(overview, "run");
  if (fields.state?.value === "running")
    return { ...run, state: stage?.record === record && stage.state === "open" ? "running" : "unfinished" };
  return { ...run, state: succeeded(result) ? "succeeded" : "failed", ending: endingOf(result) };
}

/** Oldest first. A run that began after the overview was read is no part of its basis, and is left out. */
function runsIn(overview: Overview, records: Shown[]): Run[] {
  const runs = records.map((run) => runOf(run, overview)).sort((one, other) => one.at.localeCompare(other.at));
  return runs.slice(0, runs.findIndex(({ record }) => record === stageOf(overview, "run")?.record) + 1);
}

/** What the overview leaves to the records. They are read after it, so they are never older than its basis. */
async function withRecords(overview: Overview): Promise<Change> {
  const one = (record?: string, fields?: string) => (record ? getIfShown<Shown>(recordPath(record), { fields }) : null);
  const where = JSON.stringify({ directive: overview.id });
  const all = async (name: string, fields?: string) =>
    (await gather<Shown>(`/v1/records/${name}`, "records", { where, fields }, MOST_RECORDS)).items;
  const [runs, reviews, goal, permit, merge, ...others] = await Promise.all([
    all("executions"),
    all("reviews", "directive"),
    one(`goals/${overview.goal}`),
    one(stageOf(overview, "identity")?.record),
    one(stageOf(overview, "ledger")?.record),
    one(overview.context?.record),
    ...["planner", "dispatch"].map((owner) => one(stageOf(overview, owner)?.record)),
  ]);
  const grant = permit?.fields.merge;
  const records = [...runs, ...reviews, goal, permit, merge, ...others].filter((record) => record !== null);
  return {
    ...overview,
    purpose: String(goal?.fields.purpose?.value ?? ""),
    goalState: String(goal?.fields.state?.value ?? "missing"),
    runs: runsIn(overview, runs),
    permit: grant && stateOf(grant) === "granted" ? grant.digest : undefined,
    forge: (merge?.fields.proposal?.value as { forge?: Forge } | undefined)?.forge,
    epochs: Object.fromEntries(records.map(({ record, epoch }) => [record, epoch])),
  };
}

export async function readChange(id: string): Promise<Change> {
  return withRecords(await command<Overview>("vantage/change", { DIRECTIVE: id }));
}

/** The diff is no part of the basis: it also moves with the target. */
export function readsTheSame(one: Change, other: Change): boolean {
  return one.basis === other.basis && one.work_basis === other.work_basis && one.diff === other.diff;
}
