// Which fields describe a task, and how each is typed into a form.

import { display, typed } from "../gateway/json";
import { may } from "../gateway/session";
import type { FieldSpec, Identity } from "../gateway/types";
import { type Queue, holdsOneValue, specOf, titleField } from "./tasks";

export interface Input {
  name: string;
  label: string;
  hint?: string;
  spec: FieldSpec;
  kind: "line" | "text" | "needs";
  required: boolean;
}

/** The fields that say what a task is and when it runs, as far as the user may write them. */
export function inputsOf(queue: Queue, who: Identity): Input[] {
  const { definition } = queue;
  const { needs, priority, not_before, requires = [], reopen_on = [] } = specOf(queue);
  const title = titleField(queue);
  const ordering = new Map([
    [needs, { label: "Needs", hint: "ids of the tasks to finish first, with commas between" }],
    [priority, { label: "Priority", hint: "the lowest goes first" }],
    [not_before, { label: "Not before", hint: "a time such as 2030-01-31T09:00:00Z" }],
  ]);
  const names = new Set([title, "details", ...requires, ...reopen_on, ...ordering.keys()]);
  return [...names].flatMap((name) => {
    const spec = definition.fields[name ?? ""];
    if (!name || !spec || !holdsOneValue(spec) || !may(who, "write", definition, name)) return [];
    const isLine = name === title || ordering.has(name) || ["number", "integer", "boolean"].includes(spec.type ?? "");
    return {
      name,
      label: name.charAt(0).toUpperCase() + name.slice(1),
      ...ordering.get(name),
      spec,
      kind: name === needs ? "needs" : isLine ? "line" : "text",
      required: name === title || requires.includes(name),
    };
  });
}

export function textOf({ kind }: Input, value: unknown): string {
  if (value === undefined || value === null) return "";
  // Ids that commas and trimming would spoil stay as JSON.
  const isPlainList = kind === "needs" && Array.isArray(value) && value.every((id) => !/,|^[\s[]|\s$/.test(String(id)));
  return isPlainList ? value.join(", ") : display(value);
}

export function valueOf({ kind, label, spec, required }: Input, given: string): unknown {
  const text = kind === "text" ? given : given.trim();
  if (kind === "needs" && !text.startsWith("[")) {
    return text
      .split(",")
      .map((id) => id.trim())
      .filter(Boolean);
  }
  if (!text && required) throw new Error(`${label} is blank.`);
  if (!text && spec.type !== "string") {
    if ((spec.type ?? "json") === "json") return null;
    throw new Error(`${label} has been set, so it needs a value.`);
  }
  try {
    return typed(text, spec.type);
  } catch {
    throw new Error(`${label} must be of the type ${spec.type ?? "json"}.`);
  }
}

const MADE_ID_CHARACTERS = 32;

/** Whole words of the title, as `kslate task add` makes an id. Empty if it has no Latin letter or digit. */
export function idFrom(title: string): string {
  const id = (title.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("-");
  if (id.length <= MADE_ID_CHARACTERS) return id;
  const end = id.lastIndexOf("-", MADE_ID_CHARACTERS);
  return id.slice(0, end > 0 ? end : MADE_ID_CHARACTERS);
}
