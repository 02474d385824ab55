// What a change's agents and checks print. Logs are no part of a basis, so they are always the latest.

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { useLoad, useTicks } from "../gateway/loading";
import { Await, Card, Empty, Liveness, When } from "../ui/parts";
import { type Change, type Output, command } from "./change";
import { Printed } from "./parts";

const LOGS_MS = 700;

interface Log extends Output {
  of: string;
  at: string;
}

function Entry({ log, isNewest }: { log: Log; isNewest: boolean }): JSX.Element {
  const [chosen, setChosen] = useState<boolean>();
  // One that was open as the newest stays open, since somebody may be reading it.
  const wasNewest = useRef(false);
  wasNewest.current ||= isNewest;
  const isOpen = chosen ?? wasNewest.current;
  return (
    <details open={isOpen} onToggle={({ currentTarget }) => setChosen(currentTarget.open)}>
      <summary>
        <bdi>{log.of}</bdi>, <When at={log.at} />
      </summary>
      {isOpen && <Printed of={log} />}
    </details>
  );
}

/** `now` is the change as it stands, which may be newer than the rest of the page. */
export function Logs({ now, isDeciding }: { now: Change; isDeciding: boolean }): JSX.Element {
  const isLive =
    isDeciding ||
    now.state === "merging" ||
    now.runs.some(({ state }) => state === "running") ||
    now.reviews.at(-1)?.state === "unfinished";
  // A load at the end brings the last lines, and those of whatever ran between two looks at the change.
  const pulse = [useTicks(LOGS_MS, isLive), isLive, now.work_basis, now.reviews.length].join();
  const loaded = useLoad(now.id, () => command<{ logs: Log[] }>("logs", { ID: now.id }), pulse);
  // The page as a whole says when it is disconnected.
  return (
    <Card title="Logs" aside={isLive && <Liveness live={{ connected: true }} />}>
      <Await loaded={loaded} quiet>
        {({ logs }) =>
          logs.length ? (
            <ul class="change-items">
              {logs
                .map((log, index) => (
                  <li key={index}>
                    <Entry log={log} isNewest={index === logs.length - 1} />
                  </li>
                ))
                .reverse()}
            </ul>
          ) : (
            <Empty>No agent has run.</Empty>
          )
        }
      </Await>
    </Card>
  );
}
