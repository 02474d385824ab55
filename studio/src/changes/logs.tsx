// What a change's agents and checks print. Logs are no part of a basis, so they are always the latest.

import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useLoad } from "../gateway/loading";
import { Await, Badge, Card, Empty, When } from "../ui/parts";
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
  const [pulse, setPulse] = useState(0);
  useEffect(() => {
    const beat = () => setPulse((count) => count + 1);
    const timer = isLive ? setInterval(() => document.hidden || beat(), LOGS_MS) : undefined;
    // One more load brings the last lines, and those of whatever ran between two looks at the change.
    return () => {
      clearInterval(timer);
      beat();
    };
  }, [isLive, now.work_basis, now.reviews.length]);
  const loaded = useLoad(now.id, () => command<{ logs: Log[] }>("logs", { ID: now.id }), pulse);
  // The page as a whole says when it is disconnected.
  const quiet = loaded.data ? { ...loaded, error: undefined } : loaded;
  return (
    <Card title="Logs" aside={isLive && !loaded.error && <Badge text="● Live" tone="good" />}>
      <Await loaded={quiet}>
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
