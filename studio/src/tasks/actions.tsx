// What a person can do to a task: edit, cancel, retry and release it.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { fieldPath, get, idOf, recordPath, write } from "../gateway/api";
import { may, mayStop, useWho } from "../gateway/session";
import type { Field, Identity, Shown } from "../gateway/types";
import { FormDialog, Reason, openDialog } from "../ui/dialog";
import { Badge, Notice } from "../ui/parts";
import { TaskFacts } from "./facts";
import { EditTask } from "./form";
import { inputsOf } from "./inputs";
import { type Queue, taskOf, titleOf } from "./tasks";

interface Control {
  verb: string;
  route: string;
  past: string;
  effect: string;
  fits: (task: Field) => boolean;
}

const RELEASE: Control = {
  verb: "Release",
  route: "force-release",
  past: "Released",
  effect: "Its holder loses the claim, and another agent can take the task.",
  fits: ({ state }) => state === "held" || state === "lapsed",
};

const CONTROLS: Control[] = [
  {
    verb: "Retry",
    route: "retry",
    past: "Reopened",
    effect: "The task goes back on the queue, with its attempts at 0. It still waits for its needs.",
    // A retry ends a backoff or a postponement, and only a task that has been claimed can have those.
    fits: ({ state = "", version }) =>
      ["parked", "cancelled", "done"].includes(state) || (state === "delayed" && version > 0),
  },
  RELEASE,
  {
    verb: "Cancel",
    route: "cancel",
    past: "Cancelled",
    effect: "The task leaves the queue, and any holder loses it. Tasks that need it wait until it is retried.",
    fits: ({ state }) => state !== "done" && state !== "cancelled",
  },
];

interface Subject {
  record: Shown;
  queue: Queue;
}

function ControlDialog({ control, record, queue }: Subject & { control: Control }): JSX.Element {
  const [basis, setBasis] = useState(record);
  const task = taskOf(basis, queue);
  const submit = async ({ evidence }: Record<string, string>) => {
    const body = { evidence, expected_version: task.version, epoch: basis.epoch };
    await write("POST", `${fieldPath(record.record, queue.field)}/${control.route}`, body);
    return `${control.past} ${idOf(record.record)}.`;
  };
  return (
    <FormDialog
      title={`${control.verb} ${idOf(record.record)}`}
      verb={control.fits(task) ? `${control.verb} task` : undefined}
      submit={submit}
      refresh={async () => setBasis(await get<Shown>(recordPath(record.record)))}
    >
      <div class="subject">
        <bdi>{titleOf(basis, queue)}</bdi> <Badge text={task.state ?? ""} />
        <TaskFacts task={task} of={record.record} />
      </div>
      {control.fits(task) ? (
        <p>{control.effect}</p>
      ) : (
        <Notice tone="warn">
          The task is {task.state} now, so there is nothing to {control.verb.toLowerCase()}.
        </Notice>
      )}
      <Reason required />
    </FormDialog>
  );
}

/** A button for each action that the task's state and the user's roles allow. */
export function taskButtons(record: Shown, queue: Queue, who: Identity): JSX.Element[] {
  const { definition, field } = queue;
  const inputs = inputsOf(queue, who);
  const allowed = may(who, "control", definition, field) ? CONTROLS : mayStop(who, definition) ? [RELEASE] : [];
  const dialogs = allowed
    .filter((control) => control.fits(taskOf(record, queue)))
    .map((control) => ({
      verb: control.verb,
      dialog: <ControlDialog control={control} record={record} queue={queue} />,
    }));
  if (inputs.length)
    dialogs.push({ verb: "Edit", dialog: <EditTask record={record.record} queue={queue} inputs={inputs} /> });
  return dialogs.map(({ verb, dialog }) => (
    <button key={verb} onClick={() => openDialog(dialog)}>
      {verb}
    </button>
  ));
}

export function TaskActions({ record, ...queue }: Queue & { record: Shown }): JSX.Element | null {
  const buttons = taskButtons(record, queue, useWho());
  return buttons.length ? <div class="row field-actions">{buttons}</div> : null;
}
