// Cancelling, retrying and releasing a task.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { get, pathOf, write } from "../gateway/api";
import { may, mayStop, useWho } from "../gateway/session";
import type { Class, Field, Shown } from "../gateway/types";
import { type Close, FormDialog, type OpenDialog, Reason, useDialog } from "../ui/dialog";
import { Badge, Notice } from "../ui/parts";
import { TaskFacts } from "./facts";
import { type Queue, idOf, taskOf, titleOf } from "./tasks";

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

function ControlDialog({ control, record, queue, close }: Subject & { control: Control; close: Close }): JSX.Element {
  const [basis, setBasis] = useState(record);
  const task = taskOf(basis, queue);
  const path = `/v1/records/${pathOf(record.record)}`;
  const submit = async ({ evidence }: Record<string, string>) => {
    const body = { evidence, expected_version: task.version, epoch: basis.epoch };
    await write("POST", `${path}/fields/${queue.field}/${control.route}`, body);
    return `${control.past} ${idOf(record.record)}.`;
  };
  return (
    <FormDialog
      title={`${control.verb} ${idOf(record.record)}`}
      verb={control.fits(task) ? `${control.verb} task` : undefined}
      submit={submit}
      refresh={async () => setBasis(await get<Shown>(path))}
      close={close}
    >
      <div class="subject">
        <bdi>{titleOf(basis, queue)}</bdi> <Badge text={task.state ?? ""} />
        <TaskFacts task={task} queue={queue} />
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

/** A button for each control that the task's state and the user's roles allow. */
export function useControlButtons(record: Shown, queue: Queue, open: OpenDialog): JSX.Element[] {
  const who = useWho();
  const controls = may(who, "control", queue.definition, queue.field)
    ? CONTROLS
    : mayStop(who, queue.definition)
      ? [RELEASE]
      : [];
  return controls
    .filter((control) => control.fits(taskOf(record, queue)))
    .map((control) => (
      <button
        key={control.verb}
        onClick={() => open((close) => <ControlDialog control={control} record={record} queue={queue} close={close} />)}
      >
        {control.verb}
      </button>
    ));
}

export function TaskActions({
  record,
  field,
  definition,
  done,
}: {
  record: Shown;
  field: string;
  definition: Class;
  done: () => void;
}): JSX.Element {
  const [dialog, open] = useDialog(done);
  const buttons = useControlButtons(record, { definition, field }, open);
  return (
    <>
      {buttons.length > 0 && <div class="row">{buttons}</div>}
      {dialog}
    </>
  );
}
