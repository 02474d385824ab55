// What users wrote, and who wrote it.

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { display } from "../gateway/json";
import type { Premise, Written } from "../gateway/types";
import { Diff } from "./diff";
import { Badge, When } from "./parts";
import { shorten } from "./text";
import "./values.css";

const FOLDED_CHARACTERS = 2000;
const EXCERPT_CHARACTERS = 100;

export function Value({ of }: { of: Pick<Written, "value" | "redacted"> }): JSX.Element {
  const [whole, setWhole] = useState(false);
  const flat = display(of.value);
  const text = flat.length > 60 ? display(of.value, 2) : flat;
  const start = useMemo(() => shorten(text, FOLDED_CHARACTERS), [text]);
  if (of.value === undefined) return <span class="faint">{of.redacted ? "(redacted)" : "–"}</span>;
  const isText = typeof of.value === "string";
  return (
    <>
      <div class={isText && !text.includes("\n") ? "value" : "value code"} dir={isText ? "auto" : "ltr"}>
        {(whole ? text : start) || '""'}
      </div>
      {start !== text && (
        <button type="button" class="fold" onClick={() => setWhole(!whole)}>
          {whole ? "Show less" : "Show all"}
        </button>
      )}
    </>
  );
}

/** The start of a value, on one line. */
export function Excerpt({ of }: { of: Pick<Written, "value" | "redacted"> }): JSX.Element {
  if (of.redacted) return <span class="faint">(redacted)</span>;
  return <bdi class="excerpt">{shorten(display(of.value), EXCERPT_CHARACTERS)}</bdi>;
}

/** A value as a diff, or alone if there is none to compare it with. */
export function ValueSince({ before, after }: { before?: Written; after: Written }): JSX.Element | null {
  if (after.value === undefined) return null;
  return before?.value === undefined ? <Value of={after} /> : <Diff before={before.value} after={after.value} />;
}

export function Byline({ of }: { of: Written }): JSX.Element {
  return (
    <div class="byline">
      <div>
        <bdi>{of.author}</bdi> {of.identity_strength && <Badge text={of.identity_strength} />} <When at={of.at} />
      </div>
      {of.evidence && (
        <div class="evidence">
          Evidence: <bdi>{of.evidence}</bdi>
        </div>
      )}
    </div>
  );
}

export function premiseText({ record, field, version, kind, inferred }: Premise): string {
  return `${record ? `${record}/` : ""}${field}@${version}${kind ? ` (${kind})` : inferred ? " (inferred)" : ""}`;
}
