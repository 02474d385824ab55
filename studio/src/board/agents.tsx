// Who is at work, what each holds, and who has been stopped.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { getIfShown, idOf } from "../gateway/api";
import { useLoad } from "../gateway/loading";
import { may, mayStop, useWho } from "../gateway/session";
import type { Class, Identity, Shown } from "../gateway/types";
import { type Queue, type Summary, loadSummary, taskOf } from "../tasks/tasks";
import { openDialog } from "../ui/dialog";
import { Await, Badge, Card, Empty, Name, When } from "../ui/parts";
import { href, recordHref } from "../ui/route";
import { LetBackIn, MessageAgent, type Stop, StopAgent } from "./agent_actions";
import { type Project, filePath } from "./project";

/** The others are behind a button. */
const FIRST_AGENTS = 8;
const MOST_AGENTS = 100;
const MOST_STOPS = 12;
const MOST_FILES = 200;
const NAMED_HOLDINGS = 4;

interface Agent {
  identity: string;
  /** Its lease is live. */
  active: boolean;
  session?: Shown;
}

interface Props {
  summary: Summary;
  queue: Queue;
  definitions: Class[];
  project?: Project;
  pulse: number;
}

function holdersIn({ tasks }: Summary, field: string): Agent[] {
  const holders = new Map<string, Agent>();
  for (const record of tasks) {
    const { owner, state } = record.fields[field] ?? {};
    if (!owner || (state !== "held" && state !== "lapsed") || holders.get(owner)?.active) continue;
    const session = field === "presence" ? record : undefined;
    holders.set(owner, { identity: owner, active: state === "held", session });
  }
  return [...holders.values()].sort(
    (one, other) => Number(other.active) - Number(one.active) || one.identity.localeCompare(other.identity),
  );
}

/** A stop holds in all classes, so it takes the right in each where the agent has a role. */
function mayStopAgent(who: Identity, identity: string, definitions: Class[]): boolean {
  const agent = { ...who, identity };
  const theirs = definitions.filter((definition) =>
    Object.keys(definition.fields).some((field) =>
      (["read", "write", "claim"] as const).some((right) => may(agent, right, definition, field)),
    ),
  );
  return identity !== who.identity && theirs.length > 0 && theirs.every((definition) => mayStop(who, definition));
}

function Holdings({ label, records, name }: { label: string; records: Shown[]; name: (record: string) => string }) {
  if (!records.length) return null;
  return (
    <p class="holdings">
      <span class="faint">{label}</span>
      <span>
        {records.slice(0, NAMED_HOLDINGS).map(({ record, epoch }) => (
          <a key={record} class="code" href={recordHref("record", record, { epoch })}>
            <bdi>{name(record)}</bdi>
          </a>
        ))}
        {records.length > NAMED_HOLDINGS && <span class="faint">and {records.length - NAMED_HOLDINGS} more</span>}
      </span>
    </p>
  );
}

function AtWork({ agent, files, ...board }: Props & { agent: Agent; files: Shown[] }): JSX.Element {
  const { summary, queue, definitions, project } = board;
  const { identity, active, session } = agent;
  const who = useWho();
  const tasks = summary.tasks.filter((record) => {
    const { owner, state } = taskOf(record, queue);
    return owner === identity && state === "held";
  });
  return (
    <li data-agent={identity}>
      <div class="board-line">
        <b>
          <Name identity={identity} />
        </b>
        <Badge text={active ? "active" : "idle"} />
        <span class="board-buttons">
          {project && session && may(who, "write", project.agents, "inbox") && (
            <button onClick={() => openDialog(<MessageAgent identity={identity} session={session} queue={queue} />)}>
              Message
            </button>
          )}
          {mayStopAgent(who, identity, definitions) && (
            <button onClick={() => openDialog(<StopAgent identity={identity} />)}>Stop</button>
          )}
        </span>
      </div>
      <Holdings label="Task" records={tasks} name={idOf} />
      <Holdings label="Files" records={files.filter(({ fields }) => fields.hold?.owner === identity)} name={filePath} />
    </li>
  );
}

function Stopped({ stop, definitions }: Props & { stop: Stop }): JSX.Element {
  return (
    <li data-agent={stop.identity}>
      <div class="board-line">
        <b>
          <Name identity={stop.identity} /> <bdi class="faint">{stop.instance}</bdi>
        </b>
        <Badge text="stopped" />
        <span class="board-buttons">
          {mayStopAgent(useWho(), stop.identity, definitions) && (
            <button onClick={() => openDialog(<LetBackIn stop={stop} />)}>Let back in</button>
          )}
        </span>
      </div>
      <p class="faint clamped">
        By <Name identity={stop.author} />, <When at={stop.at} />: <bdi>{stop.evidence}</bdi>
      </p>
    </li>
  );
}

const heldIn = (summary?: Summary) => summary?.states.held ?? 0;

function lacksHeld(summary: Summary, field: string): boolean {
  return heldIn(summary) > summary.tasks.filter(({ fields }) => fields[field]?.state === "held").length;
}

export function Agents(props: Props): JSX.Element {
  const { summary, queue, definitions, project, pulse } = props;
  const who = useWho();
  const [most, setMost] = useState(FIRST_AGENTS);
  const seesStops = definitions.some((definition) => mayStop(who, definition));
  const loaded = useLoad(
    `${Boolean(project)} ${seesStops}`,
    () =>
      Promise.all([
        project && loadSummary("agents", "presence", { states: "held,lapsed", fields: "presence", limit: MOST_AGENTS }),
        project && loadSummary("files", "hold", { states: "held", fields: "hold", limit: MOST_FILES }),
        seesStops ? getIfShown<{ stops: Stop[] }>("/v1/stops") : null,
      ]),
    pulse,
  );
  return (
    <Card title="Agents">
      <Await loaded={loaded}>
        {([presence, files, inForce]) => {
          const agents = presence ? holdersIn(presence, "presence") : holdersIn(summary, queue.field);
          const stops = (inForce?.stops ?? []).toSorted((one, other) => other.at.localeCompare(one.at));
          const rest = [
            {
              text: `All ${heldIn(presence).toLocaleString()} active agents`,
              to: href(["fleet", "agents"], { field: "presence", value: "held" }),
              isCut: presence && lacksHeld(presence, "presence"),
            },
            {
              text: `All ${heldIn(summary).toLocaleString()} held tasks`,
              to: href(["fleet", queue.definition.name], { field: queue.field, value: "held" }),
              isCut: lacksHeld(summary, queue.field),
            },
            {
              text: `All ${heldIn(files).toLocaleString()} held files`,
              to: href(["fleet", "files"], { field: "hold", value: "held" }),
              isCut: files && lacksHeld(files, "hold"),
            },
          ].filter(({ isCut }) => isCut);
          return (
            <>
              {!agents.length && <Empty>{project ? "No agent is running." : "No agent holds a task."}</Empty>}
              <ul class="board-list">
                {agents.slice(0, most).map((agent) => (
                  <AtWork key={agent.identity} {...props} agent={agent} files={files?.tasks ?? []} />
                ))}
                {stops.slice(0, MOST_STOPS).map((stop) => (
                  <Stopped key={`${stop.identity} ${stop.instance}`} {...props} stop={stop} />
                ))}
              </ul>
              {agents.length > most && (
                <footer>
                  <button onClick={() => setMost(Infinity)}>Show {agents.length - most} more</button>
                </footer>
              )}
              {stops.length > MOST_STOPS && (
                <footer class="faint">
                  <code>kslate stops</code> lists all {stops.length.toLocaleString()} stops.
                </footer>
              )}
              {rest.length > 0 && (
                <footer class="links">
                  <span class="faint">Only some are shown.</span>
                  {rest.map(({ text, to }) => (
                    <a key={to} href={to}>
                      {text}
                    </a>
                  ))}
                </footer>
              )}
            </>
          );
        }}
      </Await>
    </Card>
  );
}
