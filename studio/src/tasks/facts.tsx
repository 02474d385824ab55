// Why a task is in its state, in a line or two.

import type { JSX } from "preact";
import type { Field } from "../gateway/types";
import { When } from "../ui/parts";
import { shorten } from "../ui/text";
import { type Queue, nameIn, specOf } from "./tasks";

const NAMED_NEEDS = 3;
const ERROR_CHARACTERS = 300;

/** An identity without its provider. A coding agent goes by the last part of its own. */
export function shortName(identity: string): string {
  return /^apikey:team\/(?:[^/]+\/)?([^/]+)$/.exec(identity)?.[1] ?? identity.replace(/^apikey:/, "");
}

export function Name({ identity }: { identity: string }): JSX.Element {
  return (
    <bdi class="identity" title={identity}>
      {shortName(identity)}
    </bdi>
  );
}

function someOf(names: string[]): string {
  const more = names.length - NAMED_NEEDS;
  return names.slice(0, NAMED_NEEDS).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

export function TaskFacts({ task, queue }: { task: Field; queue: Queue }): JSX.Element {
  const { state, owner, attempts = 0, error } = task;
  const most = specOf(queue).max_attempts;
  const needs = task.blocked_by?.map(
    (need) => nameIn(queue, need.record) + (need.state && need.state !== "open" ? ` (${need.state})` : ""),
  );
  return (
    <div class="task-facts faint">
      {state === "held" && owner && (
        <p>
          <Name identity={owner} /> for <When at={task.at} bare />
          {attempts > 1 && `, attempt ${attempts}${most ? ` of ${most}` : ""}`}
        </p>
      )}
      {state === "parked" && (
        <p>
          Parked after {attempts} failed {attempts === 1 ? "attempt" : "attempts"}. No agent is offered it until it is
          retried.
        </p>
      )}
      {state !== "held" && owner && (
        <p>
          The lease of <Name identity={owner} /> ran out <When at={task.lease_expires_at} />
        </p>
      )}
      {needs && (
        <p>
          Needs <bdi>{someOf(needs)}</bdi>
        </p>
      )}
      {task.missing && <p>Lacks {task.missing.join(", ")}</p>}
      {state === "delayed" && (
        <p>
          On offer <When at={task.available_at} />
        </p>
      )}
      {error && state !== "held" && (
        <p class="last-error">
          Last error: <bdi>{shorten(error, ERROR_CHARACTERS)}</bdi>
        </p>
      )}
      {task.outdated && (
        <p>
          <bdi>{someOf(task.outdated.map(({ record = "" }) => nameIn(queue, record)))}</bdi>, or work before it, has
          reopened
        </p>
      )}
    </div>
  );
}
