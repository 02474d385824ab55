// The first screen: the tasks of one queue, the agents at work on them, and who was refused.

import "./board.css";
import type { JSX } from "preact";
import { classPath, getIfShown } from "../gateway/api";
import { type Live, useFeed, useLoad, useTicks } from "../gateway/loading";
import { may, useWho } from "../gateway/session";
import type { Class } from "../gateway/types";
import { AddTask } from "../tasks/form";
import { inputsOf } from "../tasks/inputs";
import { type Queue, loadSummary, specOf, titleField } from "../tasks/tasks";
import { openDialog } from "../ui/dialog";
import { Await, Empty, Heading } from "../ui/parts";
import { type Route, href } from "../ui/route";
import { Agents } from "./agents";
import { NoTaskClass, NoTasks } from "./empty";
import { NeedsGraph } from "./graph";
import { type Project, USUAL_PRIORITY, projectOf } from "./project";
import { Refusals } from "./refusals";
import { Columns, Totals, Troubles } from "./tasks";

const DEFINITIONS_MS = 15_000;
/** More than a column shows, since the graph and the agents' holdings come from the same tasks. */
const TASKS_PER_STATE = 40;
const REFUSALS = 4;

interface Props {
  queue: Queue;
  queues: Queue[];
  definitions: Class[];
}

const hrefOf = ({ definition, field }: Queue) => href(["board", definition.name, field]);

function Picker({ queue, queues }: Props): JSX.Element | null {
  if (queues.length < 2) return null;
  return (
    <select
      aria-label="Class and task field"
      value={hrefOf(queue)}
      onChange={(event) => (location.hash = event.currentTarget.value)}
    >
      {queues.map((other) => (
        <option key={hrefOf(other)} value={hrefOf(other)}>
          {other.definition.name} · {other.field}
        </option>
      ))}
    </select>
  );
}

/** `files` is the feed of a project's files. */
function QueueBoard({ project, files, ...props }: Props & { project?: Project; files?: Live }): JSX.Element {
  const { queue, definitions } = props;
  const { definition, field } = queue;
  const who = useWho();
  const tasks = useFeed(definition.name);
  const fields = [field, titleField(queue), specOf(queue).needs]
    .filter((name) => name && may(who, "read", definition, name))
    .join();
  const loaded = useLoad(
    hrefOf(queue),
    () => loadSummary(definition.name, field, { fields, limit: TASKS_PER_STATE }),
    tasks.pulse,
  );
  const pulse = tasks.pulse + (files?.pulse ?? 0);
  const inputs = inputsOf(queue, who);
  const mayAdd = inputs.length > 0;
  const defaults = project ? { rank: USUAL_PRIORITY } : {};
  const add = () => openDialog(<AddTask queue={queue} inputs={inputs} defaults={defaults} />);
  return (
    <>
      <Heading
        title={definition.name}
        above={definition.description ?? "Board"}
        live={tasks.connected && files ? files : tasks}
      >
        <Picker {...props} />
        {mayAdd && (
          <button class="primary" onClick={add}>
            Add task
          </button>
        )}
      </Heading>
      <Await loaded={loaded}>
        {(summary) => (
          <>
            {summary.total > 0 && <Totals summary={summary} queue={queue} />}
            <div class="board">
              <div>
                {summary.total > 0 ? (
                  <>
                    <Troubles summary={summary} queue={queue} />
                    <Columns summary={summary} queue={queue} />
                    <NeedsGraph summary={summary} queue={queue} />
                  </>
                ) : (
                  <NoTasks queue={queue} isProject={Boolean(project)} mayAdd={mayAdd} />
                )}
              </div>
              <div class={summary.total > 0 ? "board-side" : undefined}>
                <Refusals className={definition.name} isProject={Boolean(project)} most={REFUSALS} pulse={pulse} />
                <Agents {...{ summary, queue, definitions, project, pulse }} />
              </div>
            </div>
          </>
        )}
      </Await>
    </>
  );
}

/** The agents' class has no feed here, since a browser has only six connections for a host. The ticks bring its news. */
function ProjectBoard(props: Props & { project: Project }): JSX.Element {
  return <QueueBoard {...props} files={useFeed("files")} />;
}

function ChosenBoard({ definitions, route }: { definitions: Class[]; route: Route }): JSX.Element {
  const who = useWho();
  const project = projectOf(definitions);
  // A project's agents and files have task fields too, but belong on the board of its tasks.
  const isPart = (name?: string) => project && [project.agents.name, project.files.name].includes(name ?? "");
  const [, className, fieldName] = isPart(route.parts[1]) ? [] : route.parts;
  const queues = definitions
    .filter(({ name }) => !isPart(name))
    .toSorted((one, other) => Number(other.name === "tasks") - Number(one.name === "tasks"))
    .flatMap((definition) => Object.keys(definition.fields).map((field) => ({ definition, field })))
    .filter((queue) => specOf(queue).mode === "task" && may(who, "read", queue.definition, queue.field));
  const queue = queues.find(
    ({ definition, field }) => (className ?? definition.name) === definition.name && (fieldName ?? field) === field,
  );
  if (!queues[0]) return <NoTaskClass definitions={definitions} />;
  if (!queue) {
    return (
      <>
        <Heading title="No such board" />
        <Empty>
          <bdi>{className}</bdi> has no task field <bdi>{fieldName}</bdi> that you may read. See the board of{" "}
          <a href={hrefOf(queues[0])}>{queues[0].definition.name}</a>.
        </Empty>
      </>
    );
  }
  const props = { queue, queues, definitions };
  return project && queue.definition.name === "tasks" ? (
    <ProjectBoard key={hrefOf(queue)} {...props} project={project} />
  ) : (
    <QueueBoard key={hrefOf(queue)} {...props} />
  );
}

export function Board({ classes, route }: { classes: string[]; route: Route }): JSX.Element {
  const loaded = useLoad(
    "definitions",
    async () => {
      const found = await Promise.all(classes.map((name) => getIfShown<Class>(classPath(name))));
      return found.filter((definition) => definition !== null);
    },
    useTicks(DEFINITIONS_MS),
  );
  // The board below reports a gateway that does not answer.
  return (
    <Await loaded={loaded} quiet>
      {(definitions) => <ChosenBoard definitions={definitions} route={route} />}
    </Await>
  );
}
