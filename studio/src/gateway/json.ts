// JSON in which no integer loses a digit. One that a double cannot hold stays as its raw text.

declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

export const keepsIntegers = typeof JSON.rawJSON === "function";

export function parse(text: string): unknown {
  return JSON.parse(text, (_key: string, value: unknown, context?: { source?: string }) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context?.source
      ? JSON.rawJSON(context.source)
      : value,
  );
}

/** Text as it is, and anything else as JSON. */
export function display(value: unknown, indent = 0): string {
  return typeof value === "string" ? value : (JSON.stringify(value, null, indent) ?? "");
}

/** What a person typed, as a value for a field of that type. Throws if the type needs JSON and it is none. */
export function typed(text: string, type = "json"): unknown {
  if (type === "string") return text;
  try {
    return parse(text);
  } catch {
    if (type === "json" && !/^\s*[[{]/.test(text)) return text;
    throw new Error(`The value is not valid JSON${type === "json" ? "" : `, and the field's type is ${type}`}.`);
  }
}
