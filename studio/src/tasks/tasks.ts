// What a class's definition says about its tasks, and the gateway's summary of them.

import { classOf, get, idOf } from "../gateway/api";
import { display } from "../gateway/json";
import type { Class, Field, FieldSpec, Shown } from "../gateway/types";
import { shorten } from "../ui/text";

/** A task field's declaration. Most of its members name other fields of the record. */
interface TaskSpec extends FieldSpec {
  needs?: string;
  priority?: string;
  not_before?: string;
  requires?: string[];
  reopen_on?: string[];
}

/** One task field of one class. */
export interface Queue {
  definition: Class;
  field: string;
}

export interface Summary {
  total: number;
  states: Record<string, number | undefined>;
  approximate?: boolean;
  tasks: Shown[];
  needed: Shown[];
}

export function specOf({ definition, field }: Queue): TaskSpec {
  return definition.fields[field] as TaskSpec;
}

export function taskOf(record: Shown, { field }: Queue): Field {
  return record.fields[field] ?? { mode: "task", version: 0 };
}

export function holdsOneValue(spec?: FieldSpec): boolean {
  return spec?.mode === "versioned" || spec?.mode === "soft";
}

/** The field that says what a record is: `title`, or else the first text that its task rests on or its class has. */
export function titleField({
  definition: { fields },
  field,
}: {
  definition: Class;
  field?: string;
}): string | undefined {
  const task: TaskSpec | undefined = field ? fields[field] : Object.values(fields).find(({ mode }) => mode === "task");
  const { requires = [], reopen_on = [], not_before } = task ?? {};
  return ["title", ...requires, ...reopen_on, ...Object.keys(fields)].find(
    (name) =>
      holdsOneValue(fields[name]) && fields[name]?.type === "string" && !fields[name].enum && name !== not_before,
  );
}

const TITLE_CHARACTERS = 200;

/** The start of a task's title, or its id if it has none. */
export function titleOf(record: Shown, queue: Queue): string {
  const title = display(record.fields[titleField(queue) ?? ""]?.value ?? "").trim();
  return shorten(title, TITLE_CHARACTERS) || idOf(record.record);
}

/** The records that a task needs, each as `CLASS/ID`. */
export function needsOf(record: Shown, queue: Queue): string[] {
  const needs = record.fields[specOf(queue).needs ?? ""]?.value;
  if (!Array.isArray(needs)) return [];
  return [...new Set(needs.map(String).map((id) => (id.includes("/") ? id : `${classOf(record.record)}/${id}`)))];
}

/** A record's id, with its class unless that is `className`. */
export function nameIn(className: string, record: string): string {
  return classOf(record) === className ? idOf(record) : record;
}

export function loadSummary(
  className: string,
  field: string,
  query: { states?: string; holder?: string; fields?: string; limit: number },
): Promise<Summary> {
  return get<Summary>(`/v1/boards/${encodeURIComponent(className)}/${encodeURIComponent(field)}`, query);
}
