// The screens that only `keystone studio` has.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ActionState, useAction, wasOvertaken } from "./action";
import { write } from "./api";
import { useLoad, useTicks } from "./loading";
import { Await, Badge, Card, Empty, Heading, Notice, RecordLink, Table, When } from "./parts";
import { Diff, Value } from "./values";
import { href } from "./route";

const POLL_MS = 4000;

interface Stage {
  owner: string;
  state: "done" | "open" | "stale" | "failed" | "pending";
  what: string;
  record?: string;
  at?: string;
}

interface Change {
  id: string;
  state: string;
  instructions: string;
  commit: string;
  stages: Stage[];
  obstacles: string[];
  warnings: string[];
  /** `failure` says why a check was ended, or has no result. */
  checks: { command: string; exit_status?: number; failure?: string; output?: string }[];
  /** Each review numbers its own. */
  findings: { review: string; number: number; text: string; blocking?: boolean; resolution?: string }[];
  files: { path: string; status: string; kind?: string; added?: number; removed?: number }[];
  diff?: string;
  diff_truncated?: boolean;
  /** What a person can decide now. */
  approval?: { of: "instructions" | "merge"; basis: string };
}

interface Status extends Record<
  "in_flight" | "waiting_for_a_person" | "next",
  { record: string; what: string; command?: string }[]
> {
  sources: { source: string; state: string; detail: string }[];
}

interface Directive {
  id: string;
  state: string;
  created_at: string;
  content?: { instructions: string };
  assignment?: { goal: string; branch: string };
}

function command<T>(name: string, given: Record<string, string> = {}): Promise<T> {
  return write<T>("POST", `/keystone/${name}`, given);
}

function Work({ title, items }: { title: string; items: Status["next"] }): JSX.Element {
  return (
    <Card title={title}>
      {!items.length && <Empty>Nothing.</Empty>}
      <ul class="work">
        {items.map(({ record, what, command }, index) => {
          const id = /^directives\/(.*)/.exec(record)?.[1];
          return (
            <li key={index}>
              {id ? (
                <a href={href(["changes", id])}>
                  <bdi>{id}</bdi>
                </a>
              ) : (
                <RecordLink record={record} />
              )}
              <div>
                <bdi>{what}</bdi>
              </div>
              {command && !command.includes("--basis") && <code>{command}</code>}
            </li>
          );
        })}
      </ul>
    </Card>
  );
}

export function ChangeList(): JSX.Element {
  const loaded = useLoad(
    "changes",
    () => Promise.all([command<Status>("vantage/status"), command<{ directives: Directive[] }>("dispatch/list")]),
    useTicks(POLL_MS),
  );
  return (
    <>
      <Heading title="Changes" above="From goal to merge" />
      <Await loaded={loaded}>
        {([status, { directives }]) => (
          <>
            {status.sources.map(({ source, state, detail }, index) => (
              <Notice key={index} tone="warn">
                <Badge text={state} />{" "}
                <b>
                  <bdi>{source}</bdi>
                </b>
                : <bdi>{detail}</bdi>
              </Notice>
            ))}
            <div class="thirds">
              <Work title="Waiting for a person" items={status.waiting_for_a_person} />
              <Work title="In flight" items={status.in_flight} />
              <Work title="Next" items={status.next} />
            </div>
            <Card title="Directives">
              {!directives.length ? (
                <Empty>There is no directive yet.</Empty>
              ) : (
                <Table columns={["Directive", "State", "Goal", "Branch", "Instructions", "Created"]}>
                  {directives.toReversed().map(({ id, state, assignment, content, created_at }) => (
                    <tr key={id}>
                      <th scope="row">
                        <a href={href(["changes", id])}>
                          <bdi>{id}</bdi>
                        </a>
                      </th>
                      <td>
                        <Badge text={state} />
                      </td>
                      <td>
                        <bdi>{assignment?.goal}</bdi>
                      </td>
                      <td>
                        <bdi>{assignment?.branch}</bdi>
                      </td>
                      <td>
                        <bdi>{content?.instructions.split("\n")[0]?.slice(0, 100)}</bdi>
                      </td>
                      <td class="faint">
                        <When at={created_at} />
                      </td>
                    </tr>
                  ))}
                </Table>
              )}
            </Card>
          </>
        )}
      </Await>
    </>
  );
}

function Patch({ text }: { text: string }): JSX.Element {
  let inHunk = false;
  return (
    <div class="value code diff lines patch">
      {text
        .replace(/\n$/, "")
        .split("\n")
        .map((line, index) => {
          inHunk = line.startsWith("@@") || (inHunk && !line.startsWith("diff "));
          if (!inHunk || line.startsWith("@@"))
            return (
              <span key={index} class="faint">
                {line}
              </span>
            );
          return line.startsWith("+") ? (
            <ins key={index}>{line}</ins>
          ) : line.startsWith("-") ? (
            <del key={index}>{line}</del>
          ) : (
            <span key={index}>{line}</span>
          );
        })}
    </div>
  );
}

function Files({ files }: { files: Change["files"] }): JSX.Element {
  return (
    <Card title="Files">
      <Table columns={["File", "Change", "Lines"]}>
        {files.map(({ path, status, kind, added = 0, removed = 0 }) => (
          <tr key={path}>
            <th scope="row">
              <bdi>{path}</bdi>
            </th>
            <td>
              {status} {kind && <Badge text={kind} />}
            </td>
            <td class="faint">{added + removed > 0 && `+${added} −${removed}`}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function WhatChanged({ seen }: { seen: Change }): JSX.Element {
  const loaded = useLoad(seen.id, () => command<Change>("vantage/change", { DIRECTIVE: seen.id }));
  return (
    <Await loaded={loaded}>
      {(now) => (
        <ul class="changes" aria-label="What changed">
          {now.instructions !== seen.instructions && (
            <li>
              <b>The instructions</b>
              <Diff before={seen.instructions} after={now.instructions} />
            </li>
          )}
          {now.commit !== seen.commit && (
            <li>
              <b>The branch</b> moved from <code>{seen.commit.slice(0, 12) || "nothing"}</code> to{" "}
              <code>{now.commit.slice(0, 12) || "nothing"}</code>.
            </li>
          )}
          {now.stages
            .filter((stage, index) => stage.what !== seen.stages[index]?.what)
            .map(({ owner, what }) => (
              <li key={owner}>
                <b>{owner}</b>: <bdi>{what}</bdi>
              </li>
            ))}
          {now.findings
            .filter(
              ({ review, number }) => !seen.findings.some((old) => old.review === review && old.number === number),
            )
            .map(({ review, number, text }) => (
              <li key={`${review} ${number}`}>
                <b>A new finding</b>: <bdi>{text}</bdi>
              </li>
            ))}
        </ul>
      )}
    </Await>
  );
}

function Opened({ change, refresh }: { change: Change; refresh: () => void }): JSX.Element {
  const action = useAction();
  const now = useLoad(change.id, () => command<Change>("vantage/change", { DIRECTIVE: change.id }), useTicks(POLL_MS));
  // With nothing to decide there is no basis to protect, so it follows along until there is.
  const [shown, setShown] = useState(change);
  const { approval } = shown;
  useEffect(() => {
    if (!approval && now.data) setShown(now.data);
  }, [approval, now.data]);
  const approve = () =>
    approval &&
    action.run(approval.of === "merge" ? "The merge is allowed." : "Approved.", () =>
      command(approval.of === "merge" ? "identity/grant" : "dispatch/approve", {
        DIRECTIVE: change.id,
        "--basis": approval.basis,
      }),
    );
  return (
    <>
      <Await loaded={{ ...now, data: true }}>{() => null}</Await>
      <ActionState
        action={action}
        moved={Boolean(approval && now.data) && now.data?.approval?.basis !== approval?.basis}
        refresh={refresh}
      >
        {wasOvertaken(action) && <WhatChanged seen={shown} />}
      </ActionState>
      <ol class="stages" aria-label="From goal to merge">
        {shown.stages.map(({ owner, state, what, record, at }) => (
          <li key={owner} class={state}>
            <div class="owner">
              {owner} <span class="state">{state}</span>
            </div>
            <div>
              <bdi>{what}</bdi>
            </div>
            {record && (
              <div class="faint">
                <RecordLink record={record} short /> <When at={at} />
              </div>
            )}
          </li>
        ))}
      </ol>
      <div class="columns">
        <div>
          <Card title="Instructions">
            <div class="padded">
              <Value of={{ value: shown.instructions }} />
            </div>
          </Card>
          {shown.files.length > 0 && <Files files={shown.files} />}
          <Card title="Diff" aside={shown.commit && <code>{shown.commit.slice(0, 12)}</code>}>
            {shown.diff_truncated && (
              <Notice tone="warn">The diff is too long to show whole. Read the rest with git.</Notice>
            )}
            {shown.diff ? <Patch text={shown.diff} /> : <Empty>There is no diff to show yet.</Empty>}
          </Card>
        </div>
        <div class="side">
          <Card title="Decision" aside={<Badge text={shown.state} />}>
            <div class="padded">
              {shown.obstacles.map((obstacle) => (
                <p key={obstacle} class="cause">
                  <bdi>{obstacle}</bdi>
                </p>
              ))}
              {shown.warnings.map((warning) => (
                <Notice key={warning} tone="warn">
                  Take note: <bdi>{warning}</bdi>
                </Notice>
              ))}
              {approval && !action.done ? (
                <>
                  <p>
                    {approval.of === "merge"
                      ? "Allow the merge of exactly this commit, once."
                      : "Let an agent run on exactly these instructions."}
                  </p>
                  <button class="primary" onClick={approve}>
                    {approval.of === "merge" ? "Allow the merge" : "Approve"}
                  </button>
                </>
              ) : (
                <p class="faint">Nothing here waits for your approval.</p>
              )}
            </div>
          </Card>
          <Card title="Checks and findings">
            {!shown.checks.length && !shown.findings.length && <Empty>This commit has no review.</Empty>}
            <ul class="work">
              {shown.checks.map(({ command, exit_status, failure, output = "" }, index) => (
                <li key={index}>
                  <details>
                    <summary>
                      {exit_status === 0 && !failure ? (
                        <Badge text="passed" tone="good" />
                      ) : (
                        <Badge text="failed" tone="bad" />
                      )}{" "}
                      <code>{command}</code> <bdi class="faint">{failure}</bdi>
                    </summary>
                    <Value of={{ value: output }} />
                  </details>
                </li>
              ))}
              {shown.findings.map(({ text, blocking, resolution }, index) => (
                <li key={`finding ${index}`}>
                  <Badge
                    text={resolution ? "resolved" : blocking ? "blocking" : "finding"}
                    tone={blocking && !resolution ? "bad" : "plain"}
                  />{" "}
                  <bdi>{text}</bdi>
                  {resolution && (
                    <div class="faint">
                      <bdi>{resolution}</bdi>
                    </div>
                  )}
                </li>
              ))}
            </ul>
          </Card>
        </div>
      </div>
    </>
  );
}

export function ChangeScreen({ id }: { id: string }): JSX.Element {
  const [opening, setOpening] = useState(0);
  const key = `${id} ${opening}`;
  const loaded = useLoad(key, () => command<Change>("vantage/change", { DIRECTIVE: id }));
  return (
    <>
      <Heading title={id} above={<a href={href(["changes"])}>← Changes</a>} />
      <Await loaded={loaded}>
        {(change) => <Opened key={key} change={change} refresh={() => setOpening(opening + 1)} />}
      </Await>
    </>
  );
}
