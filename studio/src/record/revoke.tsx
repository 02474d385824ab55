// Withdrawing a grant that is unspent.

import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { pathOf, write } from "../gateway/api";
import { may, useWho } from "../gateway/session";
import type { Class, Shown } from "../gateway/types";
import { ActionState, useAction } from "../ui/action";
import { onSubmit } from "../ui/parts";
import "./revoke.css";

interface Props {
  record: Shown;
  field: string;
  definition: Class;
  /** Loads the record again. */
  done: () => void;
}

/** Tells a grant from every other that the field has held. */
function grantId({ epoch, fields }: Shown, field: string): string {
  return `${epoch} ${fields[field]?.version}`;
}

export function RevokeGrant({ record, field, definition, done }: Props): JSX.Element | null {
  const who = useWho();
  const action = useAction();
  // The record when the form opened. A grant that replaces that one is not revoked unseen.
  const [seen, setSeen] = useState<Shown>();
  const [revoked, setRevoked] = useState<string>();
  const refreshing = useRef(false);
  const evidenceBox = useRef<HTMLTextAreaElement>(null);
  const grant = seen?.fields[field];
  const isOpen = grant?.state === "granted";
  useEffect(() => {
    if (refreshing.current) setSeen((old) => old && record);
    refreshing.current = false;
  }, [record]);
  useEffect(() => evidenceBox.current?.focus(), [isOpen]);

  if (!may(who, "write", definition, field)) return null;
  if (!seen || !isOpen) {
    if (record.fields[field]?.state !== "granted" || revoked === grantId(record, field)) return null;
    const open = () => {
      action.reset();
      setSeen(record);
    };
    return (
      <div class="revoke">
        <button onClick={open}>Revoke…</button>
      </div>
    );
  }

  const submit = onSubmit(({ evidence }) =>
    action.run("Revoked.", async () => {
      await write("POST", `/v1/records/${pathOf(seen.record)}/fields/${encodeURIComponent(field)}/revoke`, {
        expected_version: grant.version,
        epoch: seen.epoch,
        evidence: evidence || undefined,
      });
      setRevoked(grantId(seen, field));
      setSeen(undefined);
      done();
    }),
  );
  const refresh = () => {
    action.reset();
    setSeen(record);
    refreshing.current = true;
    done();
  };
  return (
    <form class="revoke" aria-label={`Revoke ${field}`} onSubmit={submit}>
      <ActionState action={action} moved={grantId(record, field) !== grantId(seen, field)} refresh={refresh} />
      <p>
        <bdi>{grant.to}</bdi> will no longer be able to spend {field} v{grant.version}.
      </p>
      <label>
        Reason (optional)
        <textarea ref={evidenceBox} name="evidence" dir="auto" />
      </label>
      <div class="row">
        <button class="primary" disabled={action.busy}>
          Revoke
        </button>
        <button type="button" disabled={action.busy} onClick={() => setSeen(undefined)}>
          Keep the grant
        </button>
      </div>
    </form>
  );
}
