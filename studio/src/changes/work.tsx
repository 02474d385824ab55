// Every run and every review of a change, newest first.

import type { JSX } from "preact";
import { idOf } from "../gateway/api";
import { Badge, Card, When } from "../ui/parts";
import { type Change, type Check, type Finding, endingOf, succeeded } from "./change";
import { Commit, PartLink, Printed } from "./parts";

export function Runs({ change }: { change: Change }): JSX.Element | null {
  if (!change.runs.length) return null;
  return (
    <Card title="Runs">
      <ul class="change-items">
        {change.runs.toReversed().map(({ record, at, state, ending, command, commits }) => (
          <li key={record}>
            <div class="row">
              <PartLink of={change} record={record} /> <Badge text={state} /> {ending && <bdi>{ending}</bdi>}
              {commits.map((id) => (
                <Commit key={id} id={id} />
              ))}
              <span class="faint">
                <When at={at} />
              </span>
            </div>
            <code class="faint">{command}</code>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function CheckResult({ check }: { check: Check }): JSX.Element {
  return (
    <details open={!succeeded(check)}>
      <summary>
        <Badge text={succeeded(check) ? "passed" : "failed"} /> <code>{check.command}</code>{" "}
        <bdi>{endingOf(check)}</bdi>
      </summary>
      <Printed of={check} />
    </details>
  );
}

function Remark({ finding: { number, text, blocking, resolution } }: { finding: Finding }): JSX.Element {
  const blocks = blocking && !resolution;
  return (
    <div>
      <Badge
        text={`${blocks ? "blocking " : ""}finding ${number}`}
        tone={blocks ? "bad" : resolution ? "plain" : "warn"}
      />{" "}
      <bdi class="prose">{text ?? "(redacted)"}</bdi>
      {resolution && (
        <div class="faint">
          Resolved: <bdi class="prose">{resolution}</bdi>
        </div>
      )}
    </div>
  );
}

export function PastReviews({ change }: { change: Change }): JSX.Element | null {
  if (!change.reviews.length) return null;
  return (
    <Card title="Reviews">
      <ul class="change-items">
        {change.reviews.toReversed().map(({ record, commit, at, state, checks }) => (
          <li key={record}>
            <div class="row">
              <PartLink of={change} record={record} /> <Badge text={state} /> <Commit id={commit} />
              {commit !== change.commit && <Badge text="another commit" tone="plain" />}
              <span class="faint">
                <When at={at} />
              </span>
            </div>
            {checks.map((check, index) => (
              <CheckResult key={index} check={check} />
            ))}
            {change.findings
              .filter(({ review }) => review === idOf(record))
              .map((finding) => (
                <Remark key={finding.number} finding={finding} />
              ))}
          </li>
        ))}
      </ul>
    </Card>
  );
}
