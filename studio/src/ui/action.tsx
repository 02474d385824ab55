// An action on something that a person has read, and that may have changed meanwhile.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Refusal, Unreachable, isRefusal } from "../gateway/api";
import { useTicks } from "../gateway/loading";
import { Failure, Notice, span } from "./parts";
import "./action.css";

/** A quicker action shows no progress, which would only make the page jump. */
const QUICK_MS = 250;
const SLOW_MS = 3000;

export interface Action {
  busy: boolean;
  done?: string;
  error?: Error;
  /** `done` is what to say if it succeeds. */
  run: (done: string, act: () => Promise<unknown>) => void;
  /** Forgets how the last run went. */
  reset: () => void;
}

export function useAction(): Action {
  const [state, setState] = useState<Pick<Action, "busy" | "done" | "error">>({ busy: false });
  // A second press can come before the render that shows the first.
  const running = useRef(false);
  const run = (done: string, act: () => Promise<unknown>) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    Promise.resolve()
      .then(act)
      .then(
        () => setState({ busy: false, done }),
        (error: Error) => setState({ busy: false, error }),
      )
      .finally(() => (running.current = false));
  };
  return { ...state, run, reset: () => setState({ busy: running.current }) };
}

export function wasOvertaken({ error }: Action): boolean {
  return isRefusal(error, 409) && error.code !== "ILLEGAL_TRANSITION" && error.code !== "CHECKPOINT_REQUIRED";
}

function Progress(): JSX.Element | null {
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
      <progress aria-label="Saving" /> <b>Saving…</b>{" "}
      {waited >= SLOW_MS && <span aria-live="off">No answer yet, after {span(waited)}.</span>}
    </Notice>
  );
}

interface Props {
  action: Action;
  /** What is shown is no longer how things stand. */
  moved: boolean;
  refresh: () => void;
  /** The caller shows the new state by itself after a success, so no button offers it. */
  reloads?: boolean;
  /** What changed, for a refusal. */
  children?: ComponentChildren;
}

function Outcome({ action, moved, refresh, reloads, children }: Props): JSX.Element | null {
  const { busy, done, error } = action;
  const button = (
    <button type="button" class="primary" onClick={refresh}>
      Refresh
    </button>
  );
  if (busy) return <Progress />;
  if (done && !(reloads && moved))
    return (
      <Notice tone="good">
        <b>{done}</b>{" "}
        {!reloads && (
          <button type="button" onClick={refresh}>
            Show it as it is now
          </button>
        )}
      </Notice>
    );
  if (error && wasOvertaken(action))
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
        <Failure error={error} /> {inDoubt && "It may have been written; refresh to see. "}
        {(inDoubt || moved) && button}
      </Notice>
    );
  }
  if (!moved) return null;
  return (
    <Notice tone="warn">
      <b>This has changed since you opened it.</b> You still see the earlier state, and a decision on that will be
      refused. {button}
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
    <div ref={box} tabIndex={-1} class={busy ? "action-state busy" : "action-state"}>
      <Outcome {...props} />
    </div>
  );
}
