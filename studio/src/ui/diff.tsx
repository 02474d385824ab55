// How a value changed.

import { diffArrays, diffLines } from "diff";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { display } from "../gateway/json";
import { breakBefore, wordsOf } from "./text";

/** Past this, all that is left to compare counts as replaced. */
const DIFF_MS = 200;
/** What stays in view on each side of a change. */
const CONTEXT_LINES = 3;
const CONTEXT_CHARACTERS = 200;

interface Piece {
  kind: "same" | "del" | "ins";
  text: string;
  /** For replaced lines: the same text, by words. */
  words?: Piece[];
}

function kindOf(change: { added: boolean; removed: boolean }): Piece["kind"] {
  if (change.added) return "ins";
  return change.removed ? "del" : "same";
}

function replaced(from: string, to: string): Piece[] {
  return [
    { kind: "del", text: from },
    { kind: "ins", text: to },
  ];
}

function byWords(from: string, to: string, timeout: number): Piece[] | undefined {
  const changes = diffArrays(wordsOf(from), wordsOf(to), { timeout });
  return changes?.map((change) => ({ kind: kindOf(change), text: change.value.join("") }));
}

function byLines(from: string, to: string): Piece[] | undefined {
  const deadline = Date.now() + DIFF_MS;
  const changes = diffLines(`${from}\n`, `${to}\n`, { timeout: DIFF_MS });
  const pieces = changes?.map((change): Piece => ({ kind: kindOf(change), text: change.value }));
  pieces?.forEach((piece, index) => {
    const next = pieces[index + 1];
    if (piece.kind !== "del" || next?.kind !== "ins" || Date.now() >= deadline) return;
    const words = byWords(piece.text, next.text, deadline - Date.now());
    const shared = words?.reduce((sum, { kind, text }) => sum + (kind === "same" ? text.length : 0), 0) ?? 0;
    // In lines that were rewritten, nearly every word would be marked.
    if (!words || shared < Math.max(piece.text.length, next.text.length) / 3) return;
    piece.words = words.filter(({ kind }) => kind !== "ins");
    next.words = words.filter(({ kind }) => kind !== "del");
  });
  return pieces;
}

interface Fold {
  head: string;
  tail: string;
  label: string;
}

/** `first` and `last` say that no change comes before, or after, the text. */
function foldLines(text: string, first: boolean, last: boolean): Fold | null {
  const lines = text.split(/(?<=\n)/);
  const [start, end] = [first ? 0 : CONTEXT_LINES, lines.length - (last ? 0 : CONTEXT_LINES)];
  if (end - start <= CONTEXT_LINES) return null;
  const label = `Show ${(end - start).toLocaleString()} unchanged lines`;
  return { head: lines.slice(0, start).join(""), tail: lines.slice(end).join(""), label };
}

function foldWords(text: string, first: boolean, last: boolean): Fold | null {
  if (text.length <= 3 * CONTEXT_CHARACTERS) return null;
  return {
    head: first ? "" : text.slice(0, breakBefore(text, CONTEXT_CHARACTERS)),
    tail: last ? "" : text.slice(breakBefore(text, text.length - CONTEXT_CHARACTERS)),
    label: "Show unchanged text",
  };
}

function Unchanged({ text, fold }: { text: string; fold: Fold | null }): JSX.Element {
  const [opened, setOpened] = useState(false);
  if (!fold || opened) return <span>{text}</span>;
  return (
    <>
      <span>{fold.head}</span>
      <button type="button" class="fold" onClick={() => setOpened(true)}>
        {fold.label}
      </button>
      <span>{fold.tail}</span>
    </>
  );
}

function Changed({ piece: { kind, text, words } }: { piece: Piece }): JSX.Element {
  const content = words?.map((word, index) =>
    word.kind === "same" ? word.text : <mark key={index}>{word.text}</mark>,
  );
  return kind === "ins" ? <ins>{content ?? text}</ins> : <del>{content ?? text}</del>;
}

function compare(from: string, to: string, isText: boolean, isRetyped: boolean): JSX.Element {
  const hasLines = from.includes("\n") || to.includes("\n");
  const diff = () => (hasLines ? byLines(from, to) : byWords(from, to, DIFF_MS));
  const pieces = (!isRetyped && diff()) || replaced(from, to);
  const fold = hasLines ? foldLines : foldWords;
  return (
    <div class={hasLines ? "value code diff lines" : "value diff"} dir={isText ? "auto" : "ltr"}>
      {pieces.map((piece, index) =>
        piece.kind === "same" ? (
          <Unchanged key={index} text={piece.text} fold={fold(piece.text, index === 0, index === pieces.length - 1)} />
        ) : (
          <Changed key={index} piece={piece} />
        ),
      )}
    </div>
  );
}

/** Compares again only when a value has changed. */
export function Diff({ before, after }: { before: unknown; after: unknown }): JSX.Element {
  // Beside a value of another type, text keeps its quotes and is replaced whole: "1" is not 1.
  const isText = [before, after].every((value) => value === undefined || typeof value === "string");
  const show = (value: unknown) => (isText ? display(value) : (JSON.stringify(value, null, 2) ?? ""));
  const [from, to] = [show(before), show(after)];
  const isRetyped = !isText && [before, after].some((value) => typeof value === "string");
  return useMemo(() => compare(from, to, isText, isRetyped), [from, to, isText, isRetyped]);
}
