// An action on something that a person has read, and that may have changed meanwhile.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Refusal, Unreachable, isRefusal } from "./api";
import { Failure, Notice } from "./parts";

export interface Action {
  busy: boolean;
  done?: string;
  error?: Error;
  /** `done` is what to say if it succeeds. */
  run: (done: string, act: () => Promise<unknown>) => void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false });
  const run = (done: string, act: () => Promise<unknown>) => {
    if (state.busy) return;
    setState({ busy: true });
    Promise.resolve()
      .then(act)
      .then(
        () => setState({ busy: false, done }),
        (error: Error) => setState({ busy: false, error }),
      );
  };
  return { ...state, run };
}

export function wasOvertaken({ error }: Action): boolean {
  return isRefusal(error, 409) && error.code !== "ILLEGAL_TRANSITION" && error.code !== "CHECKPOINT_REQUIRED";
}

interface Props {
  action: Action;
  /** What is shown is no longer how things stand. */
  moved: boolean;
  refresh: () => void;
  /** What changed, for a refusal. */
  children: ComponentChildren;
}

/** Says how the action went or, before it, that what is shown has been overtaken. Only `refresh` replaces that. */
export function ActionState({ action, moved, refresh, children }: Props): JSX.Element {
  const { done, error } = action;
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (done || error) box.current?.focus();
  }, [done, error]);
  const button = (
    <button class="primary" onClick={refresh}>
      Refresh
    </button>
  );
  const inDoubt = error instanceof Unreachable || (error instanceof Refusal && error.code === "OUTCOME_UNKNOWN");
  return (
    <div ref={box} tabIndex={-1} class="action-state">
      {done ? (
        <Notice tone="good">
          <b>{done}</b> <button onClick={refresh}>Show it as it is now</button>
        </Notice>
      ) : error && wasOvertaken(action) ? (
        <Notice tone="bad">
          <p>
            <b>Refused: this changed while you were reading.</b> <Failure error={error} />
          </p>
          {children}
          {button}
        </Notice>
      ) : error ? (
        <Notice tone="bad">
          <Failure error={error} /> {inDoubt && <>It may have been written; refresh to see. {button}</>}
        </Notice>
      ) : (
        moved &&
        !action.busy && (
          <Notice tone="warn">
            <b>This has changed since you opened it.</b> You still see the earlier state, and a decision on that will be
            refused. {button}
          </Notice>
        )
      )}
    </div>
  );
}
