// Messaging an agent, stopping it and letting it back in.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { get, recordPath, write } from "../gateway/api";
import type { Shown } from "../gateway/types";
import { FormDialog, Reason } from "../ui/dialog";
import { Notice } from "../ui/parts";
import { counted, shortName } from "../ui/text";

/** The limit of `kslate tell`. The guard cuts a longer message short. */
const MESSAGE_BYTES = 4000;

export interface Stop {
  identity: string;
  instance?: string;
  author: string;
  at: string;
  evidence: string;
}

interface Props {
  identity: string;
}

/** `session` is the agent's own record. */
export function MessageAgent({ identity, session }: Props & { session: Shown }): JSX.Element {
  const submit = async ({ value = "" }: Record<string, string>) => {
    if (!value.trim()) throw new Error("The message is blank.");
    if (new Blob([value]).size > MESSAGE_BYTES) throw new Error(`A message may have up to ${MESSAGE_BYTES} bytes.`);
    await write("POST", `${recordPath(session.record)}/fields/inbox`, { value, epoch: session.epoch });
    return `Sent to ${shortName(identity)}.`;
  };
  return (
    <FormDialog title={`Message ${shortName(identity)}`} verb="Send" submit={submit}>
      <label>
        Message
        <textarea name="value" dir="auto" rows={4} required />
      </label>
      <p class="faint">The agent is told at its next tool call. An idle agent is not woken.</p>
    </FormDialog>
  );
}

export function StopAgent({ identity }: Props): JSX.Element {
  const submit = async ({ evidence }: Record<string, string>) => {
    const { freed = [] } = await write<{ freed?: unknown[] }>("POST", "/v1/stops", { identity, evidence });
    return `Stopped ${shortName(identity)}, and freed ${counted(freed.length, "claim")}.`;
  };
  return (
    <FormDialog title={`Stop ${shortName(identity)}`} verb="Stop agent" submit={submit}>
      <p>
        Every call by <bdi class="code">{identity}</bdi> is refused until you let it back in, and all that it holds is
        freed. It is shown your reason, which cannot be erased.
      </p>
      <Reason required />
    </FormDialog>
  );
}

export function LetBackIn({ stop }: { stop: Stop }): JSX.Element {
  const { identity, instance } = stop;
  const [basis, setBasis] = useState<Stop | undefined>(stop);
  const submit = async ({ evidence }: Record<string, string>) => {
    await write("POST", "/v1/stops/lift", { identity, instance, evidence, stopped_at: basis?.at });
    return `Let ${shortName(identity)} back in.`;
  };
  // Lifting an identity's stop lifts those of its instances too, so the newest of them all is shown.
  const refresh = async () => {
    const { stops } = await get<{ stops: Stop[] }>("/v1/stops");
    const lifted = stops.filter((each) => each.identity === identity && (!instance || each.instance === instance));
    setBasis(lifted.sort((one, other) => one.at.localeCompare(other.at)).at(-1));
  };
  return (
    <FormDialog
      title={`Let ${shortName(identity)} back in`}
      verb={basis && "Let back in"}
      submit={submit}
      refresh={refresh}
    >
      {basis ? (
        <p class="subject">
          Stopped by <bdi>{basis.author}</bdi>: <bdi>{basis.evidence}</bdi>
        </p>
      ) : (
        <Notice tone="warn">It has been let back in already.</Notice>
      )}
      <Reason required />
    </FormDialog>
  );
}
