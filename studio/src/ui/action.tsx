// An action on something that a person has read, and that may have changed meanwhile.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Refusal, Unreachable } from "../gateway/api";
import { useTicks } from "../gateway/loading";
import { Failure, Notice } from "./parts";
import { span } from "./text";
import "./action.css";

/** A quicker action shows no progress, which would only make the page jump. */
const QUICK_MS = 250;
const SLOW_MS = 3000;

/** The refusals that mean that something was written after the user read it. */
const OVERTAKEN = ["STALE", "STALE_PREMISE", "STALE_BASIS", "ALREADY_ANSWERED", "ALREADY_SPENT", "HELD"];

export interface Action {
  /** What it is doing, while it runs. */
  busy?: string;
  done?: string;
  error?: Error;
  /** `act` resolves to what to say of its success, if anything. */
  run: (act: () => Promise<string | void>, doing?: string) => void;
  /** Forgets how the last run went. */
  reset: () => void;
}

export function useAction(): Action {
  const [state, setState] = useState<Pick<Action, "busy" | "done" | "error">>({});
  // A second press can come before the render that shows the first.
  const running = useRef(false);
  const run: Action["run"] = async (act, doing = "Saving…") => {
    if (running.current) return;
    running.current = true;
    setState({ busy: doing });
    try {
      setState({ done: (await act()) ?? undefined });
    } catch (error) {
      setState({ error: error as Error });
    }
    running.current = false;
  };
  return { ...state, run, reset: () => setState(({ busy }) => ({ busy })) };
}

function Progress({ doing }: { doing: string }): JSX.Element | null {
  const [began] = useState(Date.now);
  const [shown, setShown] = useState(false);
  useTicks(1000);
  useEffect(() => {
    const timer = setTimeout(() => setShown(true), QUICK_MS);
    return () => clearTimeout(timer);
  }, []);
  if (!shown) return null;
  const waited = Date.now() - began;
  return (
    <Notice tone="info">
      <progress aria-label="Saving" /> <b>{doing}</b>{" "}
      {waited >= SLOW_MS && <span aria-live="off">No answer yet, after {span(waited)}.</span>}
    </Notice>
  );
}

interface Props {
  action: Action;
  /** What is shown is no longer how things stand. */
  moved?: boolean;
  /** Reads what is shown again. */
  refresh?: () => void;
  /** What changed, for a refusal. */
  children?: ComponentChildren;
}

function Outcome({ action, moved, refresh, children }: Props): JSX.Element | null {
  const { busy, done, error } = action;
  const button = refresh && (
    <button type="button" class="primary" onClick={refresh}>
      Refresh
    </button>
  );
  if (busy) return <Progress doing={busy} />;
  if (error instanceof Refusal && OVERTAKEN.includes(error.code))
    return (
      <Notice tone="bad">
        <p>
          <b>Refused: this changed while you were reading.</b> <Failure error={error} />
        </p>
        {children}
        {button}
      </Notice>
    );
  if (error) {
    const inDoubt = error instanceof Unreachable || (error instanceof Refusal && error.code === "OUTCOME_UNKNOWN");
    return (
      <Notice tone="bad">
        <Failure error={error} /> {inDoubt && "It may have been carried out all the same. "}
        {(inDoubt || moved) && button}
      </Notice>
    );
  }
  if (moved)
    return (
      <Notice tone="warn">
        <b>This has changed since you opened it.</b> You still see the earlier state. {button}
      </Notice>
    );
  if (!done) return null;
  return (
    <Notice tone="good">
      <b>{done}</b>
    </Notice>
  );
}

/**
 * Says that the action is running, how it went or, before it, that what is shown has been overtaken.
 * Only `refresh` replaces what is shown.
 */
export function ActionState(props: Props): JSX.Element {
  const { busy, done, error } = props.action;
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (done || error) box.current?.focus();
  }, [done, error]);
  return (
    <div ref={box} tabIndex={-1} class={busy || (props.moved && !error) ? "action-state pinned" : "action-state"}>
      <Outcome {...props} />
    </div>
  );
}
