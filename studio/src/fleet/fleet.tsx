// One class as it stands: its tasks, its records and its latest refusals.

import type { JSX } from "preact";
import { Refusals } from "../board/refusals";
import { useFeed } from "../gateway/loading";
import { may, useWho } from "../gateway/session";
import type { Class } from "../gateway/types";
import { Heading } from "../ui/parts";
import type { Route } from "../ui/route";
import { Filter, isFiltered } from "./filter";
import { Records } from "./records";
import { Tasks } from "./tasks";
import "./fleet.css";

const REFUSALS = 8;

export function Fleet({ definition, query }: { definition: Class } & Pick<Route, "query">): JSX.Element {
  const who = useWho();
  const live = useFeed(definition.name);
  const readable = Object.keys(definition.fields).filter((name) => may(who, "read", definition, name));
  const tasks = readable.filter((name) => definition.fields[name]?.mode === "task");
  // Whoever filters or pages is after the records, so nothing stands above those.
  const showsTasks = tasks.length > 0 && !isFiltered(query) && !query.cursor;
  return (
    <>
      <Heading title={definition.name} above={definition.description ?? "Fleet"} live={live}>
        <Filter definition={definition} readable={readable} query={query} />
      </Heading>
      {showsTasks && <Tasks definition={definition} fields={tasks} pulse={live.pulse} />}
      <Records definition={definition} readable={readable} pulse={live.pulse} query={query} />
      <Refusals className={definition.name} most={REFUSALS} pulse={live.pulse} />
    </>
  );
}
