// How a change differs from what a person has read of it.

import type { ComponentChildren, JSX } from "preact";
import { idOf } from "../gateway/api";
import { Diff } from "../ui/diff";
import type { Change, Finding, PackItem } from "./change";
import { Commit } from "./parts";

type Move = [name: string, how: ComponentChildren];

function fromTo(before: ComponentChildren, after: ComponentChildren): JSX.Element {
  return (
    <>
      was <bdi>{before}</bdi>, and is now <bdi>{after}</bdi>
    </>
  );
}

function packOf({ context }: Change): JSX.Element {
  if (!context) return <>none</>;
  const sources = context.items?.map((item: PackItem) => item.file ?? item.record).join(", ");
  return (
    <>
      {context.record && idOf(context.record)} <code>{context.digest.slice(0, 19)}</code> ({sources ?? "gone"})
    </>
  );
}

function movedTerms(seen: Change, now: Change): Move[] {
  const moves: Move[] = [];
  const texts = [
    ["The goal", "purpose"],
    ["The instructions", "instructions"],
  ] as const;
  for (const [name, key] of texts) {
    if (seen[key] !== now[key]) moves.push([name, <Diff key={key} before={seen[key]} after={now[key]} />]);
  }
  if (seen.context?.digest !== now.context?.digest) moves.push(["The context pack", fromTo(packOf(seen), packOf(now))]);
  const words = [
    ["The goal's id", "goal"],
    ["The goal's state", "goalState"],
    ["The remote", "remote"],
    ["The branch", "branch"],
    ["The target", "target"],
  ] as const;
  for (const [name, key] of words) {
    if (seen[key] !== now[key]) moves.push([name, fromTo(seen[key], now[key])]);
  }
  if (seen.commit !== now.commit)
    moves.push(["The commit", fromTo(<Commit id={seen.commit} />, <Commit id={now.commit} />)]);
  return moves;
}

function movedRecords(kind: "run" | "review", seen: Change, now: Change): Move[] {
  const listOf = (change: Change): { record: string; state: string }[] => change[`${kind}s`];
  return listOf(now).flatMap(({ record, state }): Move[] => {
    const old = listOf(seen).find((each) => each.record === record);
    if (!old) return [[`A new ${kind}`, `${idOf(record)}, ${state}`]];
    return old.state === state ? [] : [[`The ${kind} ${idOf(record)}`, fromTo(old.state, state)]];
  });
}

function movedFinding({ review, number, text, resolution }: Finding, seen: Change): Move[] {
  const old = seen.findings.find((each) => each.review === review && each.number === number);
  if (!old) return [["A new finding", <bdi key="text">{text}</bdi>]];
  return old.resolution === resolution ? [] : [[`Finding ${number} of ${review}`, `resolved: ${resolution}`]];
}

/** The names of the parts of the bases that differ. A basis reads `name=digest,…`. */
function movedParts(seen: Change, now: Change): string[] {
  const parts = ({ basis, work_basis }: Change) => `${basis},${work_basis}`.split(",");
  const fresh = parts(now).filter((part) => !parts(seen).includes(part));
  return [...new Set(fresh.map((part) => part.slice(0, part.indexOf("="))))];
}

export function WhatChanged({ seen, now }: { seen: Change; now: Change }): JSX.Element {
  const moves = [
    ...movedTerms(seen, now),
    ...movedRecords("run", seen, now),
    ...movedRecords("review", seen, now),
    ...now.findings.flatMap((finding) => movedFinding(finding, seen)),
  ];
  if (seen.diff !== now.diff)
    moves.push(["The diff", seen.commit === now.commit ? `is different, as ${now.target} has moved` : "is different"]);
  if (seen.state !== now.state) moves.push(["The state", fromTo(seen.state, now.state)]);
  // As when a text is edited and then put back.
  if (!moves.length) moves.push(["Written again", movedParts(seen, now).join(", ")]);
  return (
    <section aria-label="What changed" class="what-changed">
      <h2>What changed</h2>
      <ul>
        {moves.map(([name, how], index) => (
          <li key={index}>
            <b>{name}</b>: {how}
          </li>
        ))}
      </ul>
    </section>
  );
}
