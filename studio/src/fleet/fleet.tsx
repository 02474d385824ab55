// One class as it stands: its tasks, its records and its latest refusals.

import type { JSX } from "preact";
import { gather } from "../gateway/api";
import { causeOf } from "../gateway/causes";
import { useFeed, useLoad } from "../gateway/loading";
import { may, useWho } from "../gateway/session";
import type { Class, Row } from "../gateway/types";
import { Await, Badge, Card, Empty, Heading, RecordLink, Table, When } from "../ui/parts";
import { type Route, href } from "../ui/route";
import { Filter, isFiltered } from "./filter";
import { Records } from "./records";
import { Tasks } from "./tasks";
import "./fleet.css";

const REFUSALS = 8;

function Refusals({ className, pulse }: { className: string; pulse: number }): JSX.Element {
  const loaded = useLoad(
    className,
    (signal) => gather<Row>(`/v1/history/${className}`, "rows", { outcome: "refused" }, REFUSALS, { signal }),
    pulse,
  );
  return (
    <Card title="Recent refusals" aside={<a href={href(["contention", className])}>Count them all</a>}>
      <Await loaded={loaded}>
        {({ items }) =>
          items.length ? (
            <Table columns={["When", "Record", "Agent", "Write", "Refusal"]} stacked>
              {items.map((row) => (
                <tr key={row.digest}>
                  <td class="faint">
                    <When at={row.at} />
                  </td>
                  <td>
                    <RecordLink record={row.record} epoch={row.epoch} query={{ seq: row.seq }} short />
                  </td>
                  <td>
                    <bdi>{row.author}</bdi>
                  </td>
                  <td>
                    {row.op} {row.field}
                  </td>
                  <td class="whole">
                    <Badge text={row.outcome} /> <bdi class="faint">{causeOf(row)}</bdi>
                  </td>
                </tr>
              ))}
            </Table>
          ) : (
            <Empty>No write has been refused lately.</Empty>
          )
        }
      </Await>
    </Card>
  );
}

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
      <Refusals className={definition.name} pulse={live.pulse} />
    </>
  );
}
