// What a person reads of a change, and what they decide on it.

import { useEffect, useState } from "preact/hooks";
import { type Loaded, useLoad, useTicks } from "../gateway/loading";
import { type Change, POLL_MS, readChange, readsTheSame } from "./change";

export interface Decision {
  /** What to say while it runs. */
  progress: string;
  /** Resolves to what to say afterwards. */
  act: () => Promise<Outcome>;
}

export interface Outcome {
  text: string;
  /** What went wrong besides. */
  remarks?: string[];
}

interface State {
  shown?: Change;
  /** Counts the decisions that have ended. A load that began before one ended is of no use after it. */
  round: number;
  progress?: string;
  /** A decision has ended, and the change has yet to be read again. */
  isSettling?: boolean;
  outcome?: Outcome;
  error?: Error;
}

export interface Reading extends Pick<State, "shown" | "progress" | "outcome" | "error"> {
  latest: Loaded<Change>;
  /** The change as it now is, if its basis or its diff is no longer what is shown. */
  moved?: Change;
  refresh: () => void;
  decide: (decision: Decision) => void;
}

function after(state: State, now: Change): State {
  const { shown, round, outcome, error, isSettling } = state;
  if (!shown || (isSettling && outcome)) return { round, shown: now, outcome };
  const isSame = readsTheSame(shown, now);
  if (isSettling) return { round, shown: isSame ? now : shown, error };
  const stillHolds = isSame && now.state === shown.state;
  return { ...state, shown: isSame ? now : shown, outcome: stillHolds ? outcome : undefined };
}

/** Follows the change while its basis and its diff stay the same. Only `refresh` or a decision replaces those. */
export function useReading(id: string): Reading {
  const [state, setState] = useState<State>({ round: 0 });
  const latest = useLoad(`${id} ${state.round}`, () => readChange(id), useTicks(POLL_MS));
  const now = latest.data;
  useEffect(() => {
    if (now) setState((old) => (old.round === state.round ? after(old, now) : old));
  }, [now, state.round]);
  const decide = ({ progress, act }: Decision) => {
    if (state.progress) return;
    setState(({ shown, round }) => ({ shown, round, progress }));
    const end = (ending: Pick<State, "outcome" | "error">) =>
      setState((old) => ({ ...old, ...ending, round: old.round + 1, isSettling: true }));
    act().then(
      (outcome) => end({ outcome }),
      (error: Error) => end({ error }),
    );
  };
  const { shown, progress, outcome, error } = state;
  return {
    shown,
    latest,
    decide,
    refresh: () => setState(({ shown, round }) => ({ round, shown: now ?? shown })),
    ...(progress
      ? { progress }
      : { outcome, error, moved: shown && now && !readsTheSame(shown, now) ? now : undefined }),
  };
}
