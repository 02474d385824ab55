// Withdrawing a grant that is unspent.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { fieldPath, get, recordPath, write } from "../gateway/api";
import { may, useWho } from "../gateway/session";
import { stateOf } from "../gateway/states";
import type { Class, Shown } from "../gateway/types";
import { FormDialog, Reason, openDialog } from "../ui/dialog";
import { Notice } from "../ui/parts";
import { Value } from "../ui/values";

interface Props {
  record: Shown;
  field: string;
  /** For a screen that does not follow the feed. */
  done?: () => void;
}

function RevokeDialog({ record, field, done }: Props): JSX.Element {
  const [basis, setBasis] = useState(record);
  const grant = basis.fields[field];
  const isUnspent = grant?.state === "granted";
  const submit = async ({ evidence }: Record<string, string>) => {
    const body = { expected_version: grant?.version, epoch: basis.epoch, evidence: evidence || undefined };
    await write("POST", `${fieldPath(record.record, field)}/revoke`, body);
    done?.();
    return `Revoked ${field}.`;
  };
  return (
    <FormDialog
      title={`Revoke ${field}`}
      verb={isUnspent ? "Revoke grant" : undefined}
      submit={submit}
      refresh={async () => setBasis(await get<Shown>(recordPath(record.record)))}
    >
      {isUnspent ? (
        <>
          <div class="subject">
            <Value of={grant} />
          </div>
          <p>
            <bdi>{grant.to}</bdi> will no longer be able to spend {field} v{grant.version}.
          </p>
        </>
      ) : (
        <Notice tone="warn">The grant is {grant?.state ?? "gone"} now, so there is nothing to revoke.</Notice>
      )}
      <Reason required={false} />
    </FormDialog>
  );
}

export function RevokeGrant({ definition, ...props }: Props & { definition: Class }): JSX.Element | null {
  const { record, field } = props;
  const grant = record.fields[field];
  if (!may(useWho(), "write", definition, field) || !grant || stateOf(grant) !== "granted") return null;
  return (
    <div class="row field-actions">
      <button onClick={() => openDialog(<RevokeDialog {...props} />)}>Revoke</button>
    </div>
  );
}
