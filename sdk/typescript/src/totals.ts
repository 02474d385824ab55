// Makes one answer of all the pages of a count, a class's contention, an author's impact or a revert plan.

import type { AuthorImpact, Clash, Contention, Counts, RevertPlan } from "./types.js";

export async function counts(pages: AsyncIterable<Counts>): Promise<Counts> {
  let total = 0;
  const states = new Map<string, Record<string, number>>();
  for await (const page of pages) {
    total += page.total;
    for (const [field, counted] of Object.entries(page.states)) {
      const sums = states.get(field) ?? {};
      for (const [state, count] of Object.entries(counted)) sums[state] = (sums[state] ?? 0) + count;
      states.set(field, sums);
    }
  }
  return { total, states: Object.fromEntries(states) };
}

export async function contention(pages: AsyncIterable<Contention>): Promise<Contention> {
  let [refusals, collisions] = [0, 0];
  const clashes = new Map<string, Clash>();
  for await (const page of pages) {
    refusals += page.refusals;
    collisions += page.collisions;
    for (const clash of page.clashes) {
      const key = JSON.stringify([clash.winner, clash.loser, clash.field_class, clash.field, clash.outcome]);
      // Pages come newest first, so the first to have a clash names its latest refusal.
      const known = clashes.get(key);
      if (known) known.count += clash.count;
      else clashes.set(key, clash);
    }
  }
  return { refusals, collisions, clashes: [...clashes.values()].sort((one, other) => other.count - one.count) };
}

export async function impact(pages: AsyncIterable<AuthorImpact>): Promise<AuthorImpact> {
  const whole: AuthorImpact = { writes: [], hidden: 0, hidden_classes: 0, truncated: false };
  for await (const page of pages) {
    // A parent is an index into its own page.
    const start = whole.writes.length;
    for (const link of page.writes) {
      whole.writes.push(link.parent === undefined ? link : { ...link, parent: start + link.parent });
    }
    whole.hidden += page.hidden;
    whole.hidden_classes = page.hidden_classes;
    whole.truncated ||= page.truncated ?? false;
  }
  return whole;
}

export async function plan(pages: AsyncIterable<RevertPlan>): Promise<RevertPlan> {
  const whole: RevertPlan = { steps: [], hidden_classes: 0 };
  for await (const page of pages) {
    whole.steps = whole.steps.concat(page.steps);
    whole.hidden_classes = page.hidden_classes;
  }
  return whole;
}
