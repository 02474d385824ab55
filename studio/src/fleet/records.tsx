// A class's records, a page at a time.

import type { JSX } from "preact";
import { gather } from "../gateway/api";
import { useLoad } from "../gateway/loading";
import { may, useWho } from "../gateway/session";
import { stateOf } from "../gateway/states";
import type { Class, Field, Shown } from "../gateway/types";
import { Await, Badge, Card, Empty, RecordLink, Table, When } from "../ui/parts";
import type { Route } from "../ui/route";
import { counted } from "../ui/text";
import { Excerpt } from "../ui/values";
import { isFiltered, whereOf } from "./filter";
import { Pager } from "./pager";
import { totalOf } from "./totals";

const PAGE = 25;
/** How many of the gateway's pages to look through for one page of matches. */
const SEARCHED_PAGES = 20;
const COLUMNS = 6;

function Cell({ field }: { field?: Field }): JSX.Element {
  if (!field?.state && !field?.version) return <span class="faint unwritten">–</span>;
  // A listing has neither the entries nor their count.
  if (field.mode === "append") return <span class="faint">entries to #{field.version}</span>;
  return (
    <>
      {field.state ? <Badge text={stateOf(field)} /> : <Excerpt of={field} />}{" "}
      {field.outdated && <Badge text="outdated" />}
    </>
  );
}

function FirstStep({ definition }: { definition: Class }): JSX.Element {
  const who = useWho();
  const [name, spec] =
    Object.entries(definition.fields).find(
      ([name, { mode }]) => ["versioned", "soft"].includes(mode) && may(who, "write", definition, name),
    ) ?? [];
  return (
    <Empty>
      This class has no records yet. The first write to an id makes one, and it shows here at once.
      {spec && (
        <code class="command">
          kslate put {definition.name}/ID {name} VALUE{spec.mode === "versioned" && " --expected-version 0"}
          {spec.evidence === "required" && " --evidence TEXT"}
        </code>
      )}
    </Empty>
  );
}

export function Records({
  definition,
  readable,
  pulse,
  query,
}: {
  definition: Class;
  readable: string[];
  pulse: number;
  query: Route["query"];
}): JSX.Element {
  const { keystone } = useWho();
  const { field = "", value, cursor } = query;
  const filter = JSON.stringify(isFiltered(query) && [field, value]);
  const first = readable.slice(0, COLUMNS);
  const columns = isFiltered(query) && readable.indexOf(field) >= COLUMNS ? [...first.slice(0, -1), field] : first;
  const loaded = useLoad(
    `${filter} ${cursor}`,
    async (signal) => {
      const asked = { where: whereOf(definition, query), fields: columns.join(), cursor };
      return gather<Shown>(`/v1/records/${definition.name}`, "records", asked, PAGE, { pages: SEARCHED_PAGES, signal });
    },
    pulse,
  );
  const total = useLoad(filter, async (signal) => totalOf(definition.name, whereOf(definition, query), signal), pulse);
  const nothing = (next?: string) => {
    if (next) return <Empty>No match so far; there are more records to look through.</Empty>;
    if (cursor) return <Empty>There are no more records.</Empty>;
    if (isFiltered(query)) return <Empty>No record matches this filter. Choose another value, or clear it.</Empty>;
    if (keystone) return <Empty>This class has no records yet. Keystone's commands write them.</Empty>;
    return <FirstStep definition={definition} />;
  };
  return (
    <Card
      title="Records"
      aside={
        total.data && (
          <span class="faint">
            {total.data.atLeast && "At least "}
            {counted(total.data.count, isFiltered(query) ? "matching record" : "record")}
          </span>
        )
      }
    >
      <Await loaded={loaded}>
        {({ items, next }) => (
          <>
            {items.length ? (
              <Table columns={["Record", ...columns, "Created"]} stacked>
                {items.map(({ record, epoch, fields, created_at }) => (
                  <tr key={record}>
                    <th scope="row" class="whole">
                      <RecordLink record={record} epoch={epoch} short />
                    </th>
                    {columns.map((name) => (
                      <td key={name} data-label={name}>
                        <Cell field={fields[name]} />
                      </td>
                    ))}
                    <td class="faint" data-label="created">
                      <When at={created_at} />
                    </td>
                  </tr>
                ))}
              </Table>
            ) : (
              nothing(next)
            )}
            <Pager query={query} shown={items.length} next={next} />
          </>
        )}
      </Await>
    </Card>
  );
}
