// What stands between the page and the gateway's present state.

import { useEffect, useState } from "preact/hooks";

/** `silent`: calls get no answer. `limited`: reads wait for the rate limit. `failed`: a load on this page failed. */
export type Trouble = "silent" | "limited" | "failed";

const WORST_FIRST: Trouble[] = ["silent", "limited", "failed"];
const counts = { silent: 0, limited: 0, failed: 0 };
const changes = new EventTarget();

/** Reports a trouble, until the returned function is called. */
export function report(trouble: Trouble): () => void {
  const add = (count: number) => {
    counts[trouble] += count;
    changes.dispatchEvent(new Event("change"));
  };
  add(1);
  return () => add(-1);
}

export function has(trouble: Trouble): boolean {
  return counts[trouble] > 0;
}

export function useTrouble(): Trouble | undefined {
  const [worst, setWorst] = useState(WORST_FIRST.find(has));
  useEffect(() => {
    const follow = () => setWorst(WORST_FIRST.find(has));
    changes.addEventListener("change", follow);
    follow();
    return () => changes.removeEventListener("change", follow);
  }, []);
  return worst;
}

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 15_000;

/** The pause after so many failures in a row. It varies, so that tabs and cards do not all come back at once. */
export function backoff(failures: number): number {
  return Math.min(FIRST_PAUSE_MS * 2 ** (failures - 1), LONGEST_PAUSE_MS) * (1 + Math.random() / 4);
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resume) => setTimeout(resume, milliseconds));
}
