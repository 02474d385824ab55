// Why a task is in its state.

import type { JSX } from "preact";
import { classOf } from "../gateway/api";
import type { Field } from "../gateway/types";
import { Name, RecordLink, When } from "../ui/parts";
import { counted, shorten } from "../ui/text";
import { Value } from "../ui/values";
import { nameIn } from "./tasks";

const BRIEF_NEEDS = 3;
const BRIEF_ERROR_CHARACTERS = 300;

interface Props {
  task: Field;
  /** The task's record. */
  of: string;
  /** Leaves nothing out. Without it, the facts fit on a card of the board. */
  whole?: boolean;
}

/** A state of `open` goes without saying. */
function Needs({ needs, of, whole }: Omit<Props, "task"> & { needs: { record?: string; state?: string }[] }) {
  const named = whole ? needs : needs.slice(0, BRIEF_NEEDS);
  return (
    <>
      {named.map(({ record = "", state = "open" }, index) => (
        <span key={index}>
          {index > 0 && ", "}
          {whole && state !== "missing" ? <RecordLink record={record} /> : <bdi>{nameIn(classOf(of), record)}</bdi>}
          {state !== "open" && ` (${state})`}
        </span>
      ))}
      {needs.length > named.length && ` and ${needs.length - named.length} more`}
    </>
  );
}

function Holder({ task, whole }: Omit<Props, "of">): JSX.Element | null {
  const { state, owner, instance, at, lease_expires_at, attempts = 0 } = task;
  if (!owner) return null;
  return (
    <p>
      {whole ? <bdi>{instance ? `${owner} (${instance})` : owner}</bdi> : <Name identity={owner} />} claimed it{" "}
      <When at={at} />
      {attempts > 1 && `, as attempt ${attempts}`}
      {(whole || state !== "held") && (
        <>
          ; {state === "held" ? "the lease's end:" : "the lease ran out"} <When at={lease_expires_at} />
        </>
      )}
    </p>
  );
}

export function TaskFacts({ task, of, whole }: Props): JSX.Element {
  const { state, attempts = 0, error, blocked_by, missing, available_at, outdated } = task;
  return (
    <div class="task-facts faint">
      {state === "parked" && (
        <p>Parked after {counted(attempts, "attempt")}. No agent is offered it until it is retried.</p>
      )}
      {state === "cancelled" && <p>Nobody can claim it until it is retried.</p>}
      <Holder task={task} whole={whole} />
      {blocked_by && (
        <p>
          Needs <Needs needs={blocked_by} of={of} whole={whole} />
        </p>
      )}
      {missing && <p>Lacks {missing.join(", ")}</p>}
      {available_at && (
        <p>
          Its delay ends <When at={available_at} />
        </p>
      )}
      {error && (whole || state !== "held") && (
        <div class="cause">
          Last error: {whole ? <Value of={{ value: error }} /> : <bdi>{shorten(error, BRIEF_ERROR_CHARACTERS)}</bdi>}
        </div>
      )}
      {outdated && (
        <p class="outdated">
          <Needs needs={outdated} of={of} whole={whole} />, or work before it, has reopened
        </p>
      )}
    </div>
  );
}
