// A form over the page. It outlives the row that opened it, which a live screen may move or drop.

import "./dialog.css";
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Unreachable, isRefusal } from "../gateway/api";
import { Failure, Notice, onSubmit } from "./parts";

/** Closes a dialog. `outcome` says what was done, if anything was. */
export type Close = (outcome?: string) => void;
export type OpenDialog = (dialog: (close: Close) => JSX.Element) => void;

const OUTCOME_MS = 6000;

/** Gives what to render, and the way to open a dialog there. `done` is called after each that wrote something. */
export function useDialog(done: () => void): [JSX.Element, OpenDialog] {
  const [shown, setShown] = useState<{ dialog?: JSX.Element; outcome?: string }>({});
  const latest = useRef(done);
  latest.current = done;
  const close: Close = (outcome) => {
    const closed = { outcome };
    setShown(closed);
    if (!outcome) return;
    latest.current();
    setTimeout(() => setShown((now) => (now === closed ? {} : now)), OUTCOME_MS);
  };
  const place = (
    <>
      {shown.dialog}
      {shown.outcome && (
        <div class="toast">
          <Notice tone="good">
            <bdi>{shown.outcome}</bdi>
          </Notice>
        </div>
      )}
    </>
  );
  return [place, (dialog) => setShown({ dialog: dialog(close) })];
}

interface Props {
  title: string;
  /** The button's text. Without it there is nothing to send. */
  verb?: string;
  /** Writes, given the form's named controls, and says what it did. */
  submit: (values: Record<string, string>) => Promise<string>;
  /** Reads the form's basis again, after a write was refused because that had changed. */
  refresh?: () => Promise<void>;
  close: Close;
  children: ComponentChildren;
}

function Trouble({ error, refresh }: { error: Error; refresh?: () => void }): JSX.Element {
  const changed = refresh && isRefusal(error, 404, 409) && error.code !== "CYCLE";
  const inDoubt = error instanceof Unreachable || (isRefusal(error, 503) && error.code === "OUTCOME_UNKNOWN");
  return (
    <Notice tone="bad">
      <Failure error={error} /> {inDoubt && "It may have been written. "}
      {refresh && (changed || inDoubt) && (
        <button type="button" onClick={refresh}>
          Show it as it is now
        </button>
      )}
    </Notice>
  );
}

export function FormDialog({ title, verb, submit, refresh, close, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: Error }>({});
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it, unlike removing it, gives the focus back to the button that opened it.
    return () => element?.close();
  }, []);
  // A form that loads first has no control for `showModal` to focus.
  useLayoutEffect(() => dialog.current?.querySelector<HTMLElement>("input, textarea, select")?.focus(), [verb]);
  const run = async (step: () => Promise<void>) => {
    if (busy) return;
    setState({ busy: true });
    try {
      await step();
      setState({});
    } catch (caught) {
      setState({ error: caught as Error });
    }
  };
  return (
    <dialog
      ref={dialog}
      class="form-dialog"
      aria-labelledby={heading}
      onCancel={(event) => (busy ? event.preventDefault() : close())}
      onClose={(event) => event.currentTarget.isConnected && close()}
    >
      <form aria-busy={busy} onSubmit={onSubmit((values) => void run(async () => close(await submit(values))))}>
        <h2 id={heading}>
          <bdi>{title}</bdi>
        </h2>
        {children}
        {error && <Trouble error={error} refresh={refresh && (() => void run(refresh))} />}
        <div class="row">
          {verb && (
            <button class="primary" disabled={busy}>
              {busy ? "Working…" : verb}
            </button>
          )}
          <button type="button" disabled={busy} onClick={() => close()}>
            Close
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function Reason({ required }: { required: boolean }): JSX.Element {
  return (
    <label>
      <span>
        Reason <span class="faint">{required ? "kept in the history" : "optional; kept in the history"}</span>
      </span>
      <input name="evidence" dir="auto" autocomplete="off" required={required} />
    </label>
  );
}
