// A form over the page. It outlives the row that opened it, which a live screen may move or drop.

import "./dialog.css";
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ActionState, useAction } from "./action";
import { Notice, onSubmit } from "./parts";

const OUTCOME_MS = 6000;

/** `dialog` is or has a `FormDialog`. */
export function openDialog(dialog: JSX.Element): void {
  dispatchEvent(new CustomEvent("dialog", { detail: { dialog } }));
}

/** `outcome` says what was done, if anything was. */
function close(outcome?: string): void {
  dispatchEvent(new CustomEvent("dialog", { detail: { outcome } }));
}

/** Where the open dialog stands, and after it for a moment its outcome. */
export function DialogHost(): JSX.Element {
  const [{ dialog, outcome }, setShown] = useState<{ dialog?: JSX.Element; outcome?: string }>({});
  useLayoutEffect(() => {
    let timer: number | undefined;
    const show = (event: Event) => {
      const { detail } = event as CustomEvent;
      setShown(detail);
      clearTimeout(timer);
      if (detail.outcome) timer = setTimeout(() => setShown({}), OUTCOME_MS);
    };
    addEventListener("dialog", show);
    return () => removeEventListener("dialog", show);
  }, []);
  return (
    <>
      {dialog}
      {outcome && (
        <div class="toast">
          <Notice tone="good">
            <bdi>{outcome}</bdi>
          </Notice>
        </div>
      )}
    </>
  );
}

interface Props {
  title: string;
  /** The button's text. Without it there is nothing to send. */
  verb?: string;
  /** Writes, given the form's named controls, and says what it did. */
  submit: (values: Record<string, string>) => Promise<string>;
  /** Reads the form's basis again, after a write was refused because that had changed. */
  refresh?: () => Promise<void>;
  children: ComponentChildren;
}

export function FormDialog({ title, verb, submit, refresh, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const action = useAction();
  const isBusy = Boolean(action.busy);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it, unlike removing it, gives the focus back to the button that opened it.
    return () => element?.close();
  }, []);
  // A form that loads first has no control for `showModal` to focus.
  useLayoutEffect(() => dialog.current?.querySelector<HTMLElement>("input, textarea, select")?.focus(), [verb]);
  const send = onSubmit((values) => {
    // Enter submits a form that has no button, too.
    if (!verb) return;
    action.run(async () => {
      const outcome = await submit(values);
      dispatchEvent(new Event("acted"));
      // Going Back removes the dialog, and another may be open by now.
      if (dialog.current) close(outcome);
    });
  });
  return (
    <dialog
      ref={dialog}
      class="form-dialog"
      aria-labelledby={heading}
      onCancel={(event) => (isBusy ? event.preventDefault() : close())}
      onClose={(event) => event.currentTarget.isConnected && close()}
    >
      <form aria-busy={isBusy} onSubmit={send}>
        <h2 id={heading}>
          <bdi>{title}</bdi>
        </h2>
        {children}
        <ActionState action={action} refresh={refresh && (() => action.run(refresh, "Reading…"))} />
        <div class="row">
          {verb && (
            <button class="primary" disabled={isBusy}>
              {verb}
            </button>
          )}
          <button type="button" disabled={isBusy} onClick={() => close()}>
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
