// Fleet's filter, which is `field` and `value` in the address.

import type { JSX } from "preact";
import { display, parse, typed } from "../gateway/json";
import type { Class, FieldSpec } from "../gateway/types";
import { onSubmit } from "../ui/parts";
import { type Route, withQuery } from "../ui/route";
import { FIRST_PAGE } from "./pager";

const TASK_STATES = [
  "free",
  "held",
  "lapsed",
  "blocked",
  "delayed",
  "incomplete",
  "parked",
  "cancelled",
  "done",
  "outdated",
];

const GRANT_STATES = ["granted", "expired", "spent", "revoked"];

function isComparable({ mode, type }: FieldSpec): boolean {
  return mode === "task" || mode === "authority" || (mode !== "append" && type !== "object" && type !== "array");
}

function choicesOf(spec: FieldSpec): unknown[] | undefined {
  if (spec.mode === "task") return TASK_STATES;
  if (spec.mode === "authority") return GRANT_STATES;
  return spec.type === "boolean" ? [true, false] : spec.enum;
}

/** The values that a text can mean. In an untyped field, 1287 is both a number and a string. */
function readings(text: string, spec: FieldSpec): unknown[] {
  const chosen = choicesOf(spec)?.filter((value) => display(value) === text);
  if (chosen?.length) return chosen;
  if (spec.mode === "task" || spec.mode === "authority") return [text];
  if (spec.type && spec.type !== "json") return [typed(text, spec.type)];
  try {
    return [text, parse(text)];
  } catch {
    return [text];
  }
}

export function isFiltered({ field, value }: Route["query"]): boolean {
  return Boolean(field && value);
}

/** The `where` of the filter in an address. Throws if the value does not suit the field's type. */
export function whereOf(definition: Class, { field, value }: Route["query"]): string | undefined {
  if (!field || !value) return undefined;
  const spec = Object.hasOwn(definition.fields, field) ? definition.fields[field] : undefined;
  // The gateway refuses an unknown field, which is better than listing everything as a match.
  const wanted = spec ? readings(value, spec) : [value];
  if (wanted.length > 1 && /^\s*[[{]/.test(value)) throw new Error("A filter cannot compare lists or objects.");
  return JSON.stringify({ [field]: { in: wanted } });
}

export function Filter({
  definition,
  readable,
  query,
}: {
  definition: Class;
  readable: string[];
  query: Route["query"];
}): JSX.Element {
  const choices = readable.filter((name) => isComparable(definition.fields[name] as FieldSpec));
  const spec = choices.includes(query.field ?? "") ? definition.fields[query.field ?? ""] : undefined;
  const values = spec && choicesOf(spec)?.map((value) => display(value));
  const filter = (field?: string, value?: string) => (location.hash = withQuery({ field, value, ...FIRST_PAGE }));
  return (
    <form class="row" onSubmit={onSubmit(({ field, value }) => filter(field, value))}>
      <select
        name="field"
        aria-label="Filter by field"
        value={query.field ?? ""}
        onChange={(event) => filter(event.currentTarget.value)}
      >
        <option value="">Filter by…</option>
        {choices.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      {spec && values && (
        <select
          name="value"
          aria-label="Value"
          value={query.value ?? ""}
          onChange={(event) => filter(query.field, event.currentTarget.value)}
        >
          <option value="">any</option>
          {values.map((value) => (
            <option key={value}>{value}</option>
          ))}
        </select>
      )}
      {spec && !values && (
        <>
          <input
            key={`${query.field}=${query.value}`}
            name="value"
            aria-label="Value"
            placeholder="equals"
            defaultValue={query.value}
          />
          <button>Filter</button>
        </>
      )}
      {isFiltered(query) && <a href={withQuery({ field: null, value: null, ...FIRST_PAGE })}>Clear</a>}
    </form>
  );
}
