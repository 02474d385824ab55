// What a person can decide on a change. Each decision carries the basis of what is shown.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useWho } from "../gateway/session";
import { Badge, Card, Notice } from "../ui/parts";
import { type Change, command, shortCommit, stageOf } from "./change";
import { Commit } from "./parts";
import type { Decision } from "./reading";

/** Its permit is spent, so it can only be finished. */
const COMMITTED = ["merging", "merged"];
const ENDED = ["closed", "dropped"];

/** What would move a change on, where Studio cannot. */
const NEXT: Record<string, string | undefined> = {
  queued: "gives it to the agent",
  died: "runs the agent again",
  unchecked: "runs the checks",
  conflict: "has the agent resolve the conflict",
};

function approve({ id, basis }: Change): Decision {
  return {
    progress: "Approving…",
    act: () => command("dispatch/approve", { DIRECTIVE: id, "--basis": basis }).then(() => ({ text: "Approved." })),
  };
}

function land({ id, basis, target }: Change): Decision {
  return {
    progress: `Landing… If ${target} has moved, the checks run again first; see Logs.`,
    act: async () => {
      const landed = await command<{ merge_commit: string; remarks?: string[] }>("land", { ID: id, "--basis": basis });
      return { text: `Landed on ${target} as ${shortCommit(landed.merge_commit)}.`, remarks: landed.remarks };
    },
  };
}

function revoke({ id, permit }: Change): Decision {
  return {
    progress: "Revoking…",
    act: () =>
      command("identity/revoke", { DIRECTIVE: id, "--basis": permit }).then(() => ({ text: "The permit is revoked." })),
  };
}

interface Props {
  change: Change;
  isDeciding: boolean;
  decide: (decision: Decision) => void;
}

function Allowed({ change }: { change: Change }): JSX.Element | null {
  const permit = stageOf(change, "identity");
  if (permit?.state !== "done" || !permit.at) return null;
  return (
    <p>
      On <time dateTime={permit.at}>{new Date(permit.at).toLocaleString()}</time> its merge was <bdi>{permit.what}</bdi>
      .
    </p>
  );
}

/** Nothing for a plain push. */
function ThroughGitHub({ change }: { change: Change }): JSX.Element | null {
  const forge = useWho().forge ?? change.forge;
  if (forge?.kind !== "github") return null;
  return (
    <>
      {" "}
      It goes through {forge.pull ? `pull request #${forge.pull}` : "a pull request"} of <code>{forge.repository}</code>{" "}
      on GitHub, by {forge.method ?? "the first method that GitHub allows"}
      {forge.bypass_rules && <b>, even if the target's rules block it</b>}.
    </>
  );
}

function Consent({ change, decide }: Props): JSX.Element | null {
  const offer = (label: string, decision: Decision, meaning: JSX.Element) => (
    <>
      <p>{meaning}</p>
      <button class="primary" onClick={() => decide(decision)}>
        {label}
      </button>
    </>
  );
  if (change.state === "unapproved")
    return offer("Approve", approve(change), <>Let an agent run on exactly this directive.</>);
  if (COMMITTED.includes(change.state))
    return offer("Finish landing", land(change), <>Its landing has begun, and has not finished.</>);
  if (change.state !== "ready" && change.state !== "permitted") return null;
  return offer(
    "Land",
    land(change),
    <>
      Merge exactly <Commit id={change.commit} /> into <code>{change.target}</code> on <code>{change.remote}</code>.
      <ThroughGitHub change={change} />
    </>,
  );
}

function Dissent({ change, decide }: Props): JSX.Element | null {
  const [reason, setReason] = useState("");
  const [confirms, setConfirms] = useState(false);
  if ([...COMMITTED, ...ENDED].includes(change.state)) return null;
  const mayRework = change.state !== "unapproved" && change.runs.length > 0;
  const send = (name: "rework" | "reject", progress: string, text: string) => {
    setConfirms(false);
    decide({
      progress,
      act: async () => {
        await command(name, { ID: change.id, TEXT: reason.trim() || undefined, "--basis": change.work_basis });
        setReason("");
        return { text };
      },
    });
  };
  return (
    <div class="dissent">
      <label for="change-reason">
        Reason <span class="faint">{mayRework ? "(Rework needs one, for the agent)" : "(optional)"}</span>
      </label>
      <textarea
        id="change-reason"
        dir="auto"
        value={reason}
        onInput={(event) => setReason(event.currentTarget.value)}
      />
      <div class="row">
        {mayRework && (
          <button disabled={!reason.trim()} onClick={() => send("rework", "Sending it back…", "Sent back.")}>
            Rework
          </button>
        )}
        <button aria-expanded={confirms} onClick={() => setConfirms(!confirms)}>
          Reject
        </button>
      </div>
      {confirms && (
        <Notice tone="warn">
          <p>This stops its agent, and cannot be undone. What it has pushed stays on its branch.</p>
          <button onClick={() => send("reject", "Rejecting…", "Rejected.")}>Reject for good</button>
        </Notice>
      )}
    </div>
  );
}

export function DecisionCard(props: Props): JSX.Element {
  const { change, isDeciding, decide } = props;
  const ending = stageOf(change, change.state === "dropped" ? "dispatch" : "ledger");
  return (
    <Card title="Decision" aside={<Badge text={change.state.replace("_", " ")} />}>
      <fieldset class="decision" disabled={isDeciding}>
        {ENDED.includes(change.state) && (
          <p>
            It was <bdi>{ending?.what}</bdi>
          </p>
        )}
        {change.obstacles.map((obstacle) => (
          <p key={obstacle} class="obstacle">
            It may not land: <bdi>{obstacle}</bdi>
          </p>
        ))}
        {change.warnings.map((warning) => (
          <Notice key={warning} tone="warn">
            Take note: <bdi>{warning}</bdi>
          </Notice>
        ))}
        {NEXT[change.state] && (
          <p>
            <code>keystone work</code> {NEXT[change.state]}.
          </p>
        )}
        <Allowed change={change} />
        {change.permit && <button onClick={() => decide(revoke(change))}>Revoke the permit</button>}
        <Consent {...props} />
        <Dissent {...props} />
      </fieldset>
    </Card>
  );
}
