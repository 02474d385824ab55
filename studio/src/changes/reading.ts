// What a person reads of a change, and what they decide on it.

import { useEffect, useState } from "preact/hooks";
import { type Loaded, useLoad, useTicks } from "../gateway/loading";
import { type Action, useAction } from "../ui/action";
import { type Change, POLL_MS, readChange, readsTheSame } from "./change";

export interface Decision {
  /** What to say while it runs. */
  progress: string;
  /** Resolves to what to say afterwards, and to what went wrong besides. */
  act: () => Promise<{ text: string; remarks?: string[] }>;
}

interface Reading {
  shown?: Change;
  latest: Loaded<Change>;
  /** The change as it now is, if its basis or its diff is no longer what is shown. */
  moved?: Change;
  action: Action;
  remarks: string[];
  refresh: () => void;
  decide: (decision: Decision) => void;
}

/** Follows the change while its basis and its diff stay the same. Only `refresh` or a decision replaces those. */
export function useReading(id: string): Reading {
  const action = useAction();
  const [shown, setShown] = useState<Change>();
  const [remarks, setRemarks] = useState<string[]>([]);
  // A load that began before a decision ended is of no use after it.
  const [decisions, setDecisions] = useState(0);
  const latest = useLoad(`${id} ${decisions}`, () => readChange(id), useTicks(POLL_MS));
  const now = latest.data;
  useEffect(() => setShown((old) => (now && (!old || readsTheSame(old, now)) ? now : old)), [now]);

  /** A refusal leaves what is shown, and a success replaces it. If that read fails, a later one finds it moved. */
  const carryOut = async ({ act }: Decision) => {
    setRemarks([]);
    try {
      const { text, remarks = [] } = await act();
      setRemarks(remarks);
      setShown(await readChange(id).catch(() => shown));
      return text;
    } finally {
      setDecisions((count) => count + 1);
    }
  };
  return {
    shown,
    latest,
    moved: !action.busy && shown && now && !readsTheSame(shown, now) ? now : undefined,
    action,
    remarks,
    decide: (decision) => action.run(() => carryOut(decision), decision.progress),
    refresh: () => {
      action.reset();
      setShown(now ?? shown);
    },
  };
}
