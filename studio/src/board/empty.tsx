// What to do next, where the board has nothing to show.

import type { JSX } from "preact";
import type { Class } from "../gateway/types";
import { type Queue, holdsOneValue, titleField } from "../tasks/tasks";
import { Card, Heading } from "../ui/parts";
import { href } from "../ui/route";

function Commands({ lines }: { lines: string[] }): JSX.Element {
  return <pre class="code commands">{lines.join("\n")}</pre>;
}

export function NoTaskClass({ definitions: [first] }: { definitions: Class[] }): JSX.Element {
  return (
    <>
      <Heading title="Board" />
      <Card title={first ? "No class has a task field that you may read" : "You have a role in no class"}>
        <div class="next-steps">
          {first ? (
            <>
              <p>
                A task field makes a class a queue of work. Add one to a class in the policy file, and let a role claim
                it. The gateway reads the file again when it changes.
              </p>
              <Commands
                lines={[
                  "fields:",
                  "  work: { mode: task }",
                  "roles:",
                  '  worker: { identities: ["apikey:agent/*"], read: ["*"], claim: [work] }',
                ]}
              />
              <p>
                <a href={href(["fleet", first.name])}>Fleet</a> shows the records that you have.
              </p>
            </>
          ) : (
            <p>An operator can add your identity to a role in the policy file.</p>
          )}
          <p>To give the coding agents of a repository a task list, run this in it:</p>
          <Commands lines={["kslate setup", "kslate task add 'Fix the login page'", "kslate studio"]} />
        </div>
      </Card>
    </>
  );
}

function FleetSteps({ queue }: { queue: Queue }): JSX.Element {
  const { name, fields } = queue.definition;
  const title = titleField(queue) ?? "";
  const guard = fields[title]?.mode === "versioned" ? " --expected-version 0" : "";
  const add = holdsOneValue(fields[title]) && `kslate put ${name}/first ${title} 'Say hello'${guard}`;
  return (
    <>
      <p>To start one from a shell, with an agent's token in place of TOKEN:</p>
      <Commands
        lines={[
          `export KSLATE_SERVER=${new URL("..", location.href).href.replace(/\/$/, "")} KSLATE_APIKEY=TOKEN`,
          ...(add
            ? [add, `kslate claim --next ${name} ${queue.field}`]
            : [`kslate claim ${name}/first ${queue.field}`]),
        ]}
      />
    </>
  );
}

export function NoTasks({
  queue,
  isProject,
  mayAdd,
}: {
  queue: Queue;
  isProject: boolean;
  mayAdd: boolean;
}): JSX.Element {
  return (
    <Card title="No tasks yet">
      <div class="next-steps">
        {mayAdd && <p>Press Add task to write the first one here.</p>}
        {isProject ? (
          <>
            <p>To add one from a shell in the repository:</p>
            <Commands lines={["kslate task add 'Fix the login page'"]} />
            <p>Then start your agents there, and tell each to “take kslate tasks until none is left”.</p>
          </>
        ) : (
          <FleetSteps queue={queue} />
        )}
      </div>
    </Card>
  );
}
