// Messaging an agent, stopping it and letting it back in.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { get, idOf, recordPath, write } from "../gateway/api";
import { useLoad } from "../gateway/loading";
import type { Shown } from "../gateway/types";
import { type Queue, loadSummary, taskOf } from "../tasks/tasks";
import { FormDialog, Reason } from "../ui/dialog";
import { Await, Notice } from "../ui/parts";
import { counted, shortName } from "../ui/text";

/** The limit of `kslate tell`. The guard cuts a longer message short. */
const MESSAGE_BYTES = 4000;
const MOST_HELD = 100;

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

interface Addressee extends Props {
  /** The agent's own record. */
  session: Shown;
  queue: Queue;
}

/** A message rests on the tasks that the agent is shown to hold, since it is most likely about them. */
export function MessageAgent({ identity, session, queue }: Addressee): JSX.Element {
  const { definition, field } = queue;
  const held = useLoad(identity, () =>
    loadSummary(definition.name, field, { states: "held", holder: identity, fields: field, limit: MOST_HELD }),
  );
  const basis = held.data?.tasks ?? [];
  const submit = async ({ value = "" }: Record<string, string>) => {
    if (!value.trim()) throw new Error("The message is blank.");
    if (new Blob([value]).size > MESSAGE_BYTES) throw new Error(`A message may have up to ${MESSAGE_BYTES} bytes.`);
    const based_on = basis.map((task) => {
      const { record, epoch } = task;
      return { record, epoch, field, version: taskOf(task, queue).version };
    });
    await write("POST", `${recordPath(session.record)}/fields/inbox`, { value, epoch: session.epoch, based_on });
    return `Sent to ${shortName(identity)}.`;
  };
  return (
    <FormDialog
      title={`Message ${shortName(identity)}`}
      verb={held.data && "Send"}
      submit={submit}
      refresh={async () => held.reload()}
    >
      <Await loaded={held}>
        {() => (
          <p class="subject">
            It holds <bdi>{basis.map(({ record }) => idOf(record)).join(", ") || "no task"}</bdi>.
          </p>
        )}
      </Await>
      <label>
        Message
        <textarea name="value" dir="auto" rows={4} required />
      </label>
      <p class="faint">The agent is told at its next tool call. An idle agent is not woken.</p>
    </FormDialog>
  );
}

/** A stop rests on no task: an agent that has run wild would move on faster than anyone could stop it. */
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
