// Adding a task, and editing one.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { get, getIfShown, idOf, isRefusal, recordPath, write } from "../gateway/api";
import { display } from "../gateway/json";
import { useLoad } from "../gateway/loading";
import type { Field, Shown } from "../gateway/types";
import { FormDialog, Reason } from "../ui/dialog";
import { Await, Name, Notice } from "../ui/parts";
import { type Input, idFrom, textOf, valueOf } from "./inputs";
import { type Queue, specOf, taskOf, titleField } from "./tasks";

type Texts = Record<string, string | undefined>;

interface Props {
  queue: Queue;
  inputs: Input[];
}

/** `theirs` is a value that someone wrote while the user was typing another. */
function Control({
  input,
  text,
  type,
  theirs,
}: {
  input: Input;
  text: string;
  type: (text: string) => void;
  theirs?: Field;
}): JSX.Element {
  const shared = {
    value: text,
    required: input.required,
    onInput: (event: Event) => type((event.currentTarget as HTMLInputElement).value),
  };
  const choices = input.spec.enum?.map((value) => display(value));
  return (
    <label>
      <span>
        {input.label} <span class="faint">{input.hint}</span>
      </span>
      {choices ? (
        <select {...shared}>
          {["", ...choices].map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      ) : input.kind === "text" || text.includes("\n") ? (
        <textarea {...shared} dir="auto" rows={4} />
      ) : (
        <input {...shared} dir="auto" autocomplete="off" />
      )}
      {theirs && (
        <span class="theirs">
          <Name identity={theirs.author ?? ""} /> has changed it to: <bdi>{textOf(input, theirs.value)}</bdi>
        </span>
      )}
    </label>
  );
}

/** Writes all the texts or none, each in place of the version in `basis`. Without that, each must be unwritten. */
function save(record: string, inputs: Input[], texts: Texts, evidence?: string, basis?: Shown): Promise<unknown> {
  const writes = inputs.map((input) => {
    const version = basis?.fields[input.name]?.version ?? 0;
    // A soft field takes no expected version, but a premise on itself guards it as well.
    const isPremise = input.spec.mode === "soft" || input.spec.premises === "required";
    return {
      op: "put",
      record,
      field: input.name,
      value: valueOf(input, texts[input.name] ?? ""),
      expected_version: input.spec.mode === "versioned" ? version : undefined,
      based_on: isPremise ? [{ field: input.name, version }] : undefined,
      epoch: basis?.epoch,
      evidence: evidence || undefined,
    };
  });
  return write("POST", "/v1/transactions", { writes });
}

/** Gives a check that stops a form once for a need that does not exist. It is often a typo, but may be added later. */
function useNeedsCheck({ definition }: Queue): (inputs: Input[], texts: Texts) => Promise<void> {
  const [warned] = useState(() => new Set<string>());
  const isMissing = (id: string) =>
    get(recordPath(id.includes("/") ? id : `${definition.name}/${id}`)).then(
      () => false,
      (error) => isRefusal(error, 404),
    );
  return async (inputs, texts) => {
    const input = inputs.find(({ kind }) => kind === "needs");
    const needs = input ? [valueOf(input, texts[input.name] ?? "")].flat().map(String) : [];
    const found = await Promise.all(needs.map(async (id) => (!warned.has(id) && (await isMissing(id)) ? [id] : [])));
    const missing = found.flat();
    for (const id of missing) warned.add(id);
    if (missing.length)
      throw new Error(
        `There is no task “${missing.join("” or “")}”. Correct Needs, or send it again to wait for that.`,
      );
  };
}

const needsEvidence = (inputs: Input[]) => inputs.some(({ spec }) => spec.evidence === "required");

export function AddTask({ queue, inputs, defaults }: Props & { defaults: Texts }): JSX.Element {
  const [texts, setTexts] = useState(defaults);
  const filled = inputs.filter(({ name }) => texts[name]);
  const [spareId] = useState(() => `task-${Math.random().toString(16).slice(2, 8)}`);
  const madeId = idFrom(texts[titleField(queue) ?? ""] ?? "") || spareId;
  const checkNeeds = useNeedsCheck(queue);
  const submit = async (values: Record<string, string>) => {
    const id = values.id?.trim() || madeId;
    if (id.includes("/")) throw new Error("An id may have any character but /.");
    if (!filled.length) throw new Error("Fill in at least one field.");
    const record = `${queue.definition.name}/${id}`;
    const taken = new Error(`There is a task ${id} already. Choose another id.`);
    // Versions alone would let the write into a record that has only other fields.
    if (await getIfShown(recordPath(record), { fields: queue.field })) throw taken;
    await checkNeeds(filled, texts);
    await save(record, filled, texts, values.evidence).catch((error: unknown) => {
      throw isRefusal(error, 409) && error.code.startsWith("STALE") ? taken : error;
    });
    return `Added ${id}.`;
  };
  return (
    <FormDialog title="Add a task" verb="Add task" submit={submit}>
      {inputs.map((input) => (
        <Control
          key={input.name}
          input={input}
          text={texts[input.name] ?? ""}
          type={(text) => setTexts((old) => ({ ...old, [input.name]: text }))}
        />
      ))}
      <label>
        Id
        <input name="id" placeholder={madeId} autocomplete="off" />
      </label>
      <Reason required={needsEvidence(filled)} />
    </FormDialog>
  );
}

export function EditTask({ record, queue, inputs }: Props & { record: string }): JSX.Element {
  const read = () => get<Shown>(recordPath(record));
  const opened = useLoad(record, read);
  const [refreshed, setRefreshed] = useState<Shown>();
  const [texts, setTexts] = useState<Texts>({});
  const checkNeeds = useNeedsCheck(queue);
  const basis = refreshed ?? opened.data;
  const stored = (input: Input) => textOf(input, basis?.fields[input.name]?.value);
  const changed = inputs.filter((input) => (texts[input.name] ?? stored(input)) !== stored(input));
  const submit = async ({ evidence }: Record<string, string>) => {
    if (!changed.length) throw new Error("Nothing has been changed.");
    await checkNeeds(changed, texts);
    await save(record, changed, texts, evidence, basis);
    return `Saved ${idOf(record)}.`;
  };
  const theirs = (input: Input) => {
    const field = basis?.fields[input.name];
    return changed.includes(input) && field?.version !== opened.data?.fields[input.name]?.version ? field : undefined;
  };
  const reopens =
    basis &&
    ["done", "parked"].includes(taskOf(basis, queue).state ?? "") &&
    changed.some(({ name }) => specOf(queue).reopen_on?.includes(name));
  return (
    <FormDialog
      title={`Edit ${idOf(record)}`}
      verb={basis && "Save"}
      submit={submit}
      refresh={async () => setRefreshed(await read())}
    >
      <Await loaded={opened}>
        {() => (
          <>
            {inputs.map((input) => (
              <Control
                key={input.name}
                input={input}
                text={texts[input.name] ?? stored(input)}
                type={(text) => setTexts((old) => ({ ...old, [input.name]: text }))}
                theirs={theirs(input)}
              />
            ))}
            <Reason required={needsEvidence(changed)} />
          </>
        )}
      </Await>
      {reopens && <Notice tone="warn">Saving this puts the task back on the queue.</Notice>}
    </FormDialog>
  );
}
