// What users wrote, and how it changed.

import { diffLines, diffWordsWithSpace } from "diff";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Refusal, Unreachable } from "./api";
import { display } from "./json";
import { type Live, type Loaded, useTicks } from "./loading";
import { recordHref } from "./route";
import type { Moved, Premise, Written } from "./types";
import { Badge, When } from "./parts";
import "./values.css";

const FOLDED_CHARACTERS = 2000;
const DIFF_MS = 200;

export function Value({ of }: { of: Pick<Written, "value" | "redacted"> }): JSX.Element {
  const [whole, setWhole] = useState(false);
  if (of.value === undefined) return <span class="faint">{of.redacted ? "(redacted)" : "–"}</span>;
  const flat = display(of.value);
  const text = flat.length > 60 ? display(of.value, 2) : flat;
  const folds = !whole && text.length > FOLDED_CHARACTERS;
  return (
    <>
      <div class={typeof of.value === "string" && !text.includes("\n") ? "value" : "value code"}>
        {folds ? `${text.slice(0, FOLDED_CHARACTERS)}…` : text || '""'}
      </div>
      {folds && <button onClick={() => setWhole(true)}>Show all {text.length.toLocaleString()} characters</button>}
    </>
  );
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

export function Diff({ before, after }: { before: unknown; after: unknown }): JSX.Element {
  const [from, to] = [display(before, 2), display(after, 2)];
  const byLine = from.includes("\n") || to.includes("\n");
  const changes = (byLine
    ? diffLines(`${from}\n`, `${to}\n`, { timeout: DIFF_MS })
    : diffWordsWithSpace(from, to, { timeout: DIFF_MS })) ?? [
    { removed: true, added: false, value: from },
    { removed: false, added: true, value: to },
  ];
  return (
    <div class={byLine ? "value code diff lines" : "value diff"}>
      {changes.map(({ added, removed, value }, index) =>
        added ? (
          <ins key={index}>{value}</ins>
        ) : removed ? (
          <del key={index}>{value}</del>
        ) : (
          <span key={index}>{value}</span>
        ),
      )}
    </div>
  );
}

export function premiseText({ record, field, version, kind, inferred }: Premise): string {
  return `${record ? `${record}/` : ""}${field}@${version}${kind ? ` (${kind})` : inferred ? " (inferred)" : ""}`;
}

export function movedText({ record, field, declared_version, current_version, author }: Moved): string {
  if (!field) return `${record} had changed`;
  return `${record ? `${record}/` : ""}${field} moved from v${declared_version} to v${current_version}${author ? `, by ${author}` : ""}`;
}
