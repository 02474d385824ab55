// The page of one change.

import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Unreachable, isRefusal } from "../gateway/api";
import { Await, Failure, Heading, Notice, When } from "../ui/parts";
import { href } from "../ui/route";
import { type Change, type Stage, hasSameBasis } from "./change";
import { DecisionCard } from "./decision";
import { Logs } from "./logs";
import { WhatChanged } from "./moves";
import { PartLink } from "./parts";
import { FilesAndDiff } from "./patch_view";
import { type Reading, useReading } from "./reading";
import { ContextPack, Terms } from "./terms";
import { PastReviews, Runs } from "./work";

const STAGE_NAMES: Record<string, string | undefined> = {
  goal: "Goal",
  planner: "Plan",
  dispatch: "Directive",
  run: "Agent",
  assurance: "Review",
  identity: "Permit",
  ledger: "Merge",
};

function Milestones({ change }: { change: Change }): JSX.Element {
  const wordFor = ({ owner, state }: Stage) => {
    if (owner === "goal") return change.goalState;
    return owner === "dispatch" && change.state === "dropped" ? "dropped" : state;
  };
  return (
    <ol class="milestones" aria-label="From goal to merge">
      {change.stages
        .filter(({ owner, record }) => owner !== "planner" || record)
        .map((stage) => (
          <li key={stage.owner} data-state={stage.state}>
            <div>
              <b>{STAGE_NAMES[stage.owner] ?? stage.owner}</b> <span>{wordFor(stage)}</span>
            </div>
            <p dir="auto">{stage.what}</p>
            {stage.record && (
              <p class="faint">
                <PartLink of={change} record={stage.record} /> <When at={stage.at} />
              </p>
            )}
          </li>
        ))}
    </ol>
  );
}

/** Says how a decision went, and whether what is shown has been overtaken. */
function News({ reading, shown }: { reading: Reading; shown: Change }): JSX.Element {
  const { outcome, error, moved, refresh } = reading;
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (outcome || error) box.current?.focus();
  }, [outcome, error]);
  const basisMoved = moved && !hasSameBasis(shown, moved);
  const wasStale = isRefusal(error, 409) && error.code === "STALE_BASIS";
  return (
    <>
      {moved && (
        <div class="overtaken">
          <Notice tone="warn">
            <span>
              <b>This has changed since you opened it.</b> You still see the earlier state
              {basisMoved ? ", and a decision on that is refused." : "."}
            </span>
            <button class="primary" onClick={refresh}>
              Refresh
            </button>
          </Notice>
        </div>
      )}
      <div ref={box} tabIndex={-1} class="change-news">
        {outcome && (
          <Notice tone="good">
            <b>{outcome.text}</b> The page now shows the change as it stands.
          </Notice>
        )}
        {outcome?.remarks?.map((remark) => (
          <Notice key={remark} tone="bad">
            But <bdi>{remark}</bdi>
          </Notice>
        ))}
        {error && (
          <Notice tone="bad">
            {wasStale && moved ? <b>Refused: this changed while you were reading.</b> : <Failure error={error} />}
            {error instanceof Unreachable && " Your decision may have been carried out all the same."}
          </Notice>
        )}
      </div>
      {moved && <WhatChanged seen={shown} now={moved} />}
    </>
  );
}

function Opened({ id }: { id: string }): JSX.Element {
  const reading = useReading(id);
  const { shown, latest, progress, decide } = reading;
  return (
    <Await loaded={{ ...latest, data: shown }}>
      {(change) => (
        <>
          <News reading={reading} shown={change} />
          <Milestones change={change} />
          <div class="change-page">
            <div class="change-main">
              <Terms change={change} />
              <ContextPack change={change} />
              <PastReviews change={change} />
              <Runs change={change} />
              <FilesAndDiff change={change} />
            </div>
            <div class="change-side">
              <DecisionCard change={change} progress={progress} decide={decide} />
              <Logs now={latest.data ?? change} isDeciding={Boolean(progress)} />
            </div>
          </div>
        </>
      )}
    </Await>
  );
}

export function ChangeScreen({ id }: { id: string }): JSX.Element {
  return (
    <>
      <Heading title={id} above={<a href={href(["changes"])}>← Changes</a>} />
      <Opened key={id} id={id} />
    </>
  );
}
