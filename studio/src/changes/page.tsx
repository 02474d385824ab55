// The page of one change.

import type { JSX } from "preact";
import { ActionState } from "../ui/action";
import { Await, Heading, Notice, When } from "../ui/parts";
import { href } from "../ui/route";
import type { Change, Stage } from "./change";
import { DecisionCard } from "./decision";
import { Logs } from "./logs";
import { WhatChanged } from "./moves";
import { PartLink } from "./parts";
import { FilesAndDiff } from "./patch_view";
import { useReading } from "./reading";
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

function Opened({ id }: { id: string }): JSX.Element {
  const { shown, latest, moved, action, remarks, refresh, decide } = useReading(id);
  const isDeciding = Boolean(action.busy);
  return (
    <Await loaded={{ ...latest, data: shown }}>
      {(change) => (
        <>
          <ActionState action={action} moved={Boolean(moved)} refresh={refresh} />
          {remarks.map((remark) => (
            <Notice key={remark} tone="bad">
              But <bdi>{remark}</bdi>
            </Notice>
          ))}
          {moved && <WhatChanged seen={change} now={moved} />}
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
              <DecisionCard change={change} isDeciding={isDeciding} decide={decide} />
              <Logs now={latest.data ?? change} isDeciding={isDeciding} />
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
