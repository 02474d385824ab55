import type { JSX } from "preact";
import { gather, get } from "./api";
import { causeOf } from "./fields";
import { display, typed } from "./json";
import { useFeed, useLoad } from "./loading";
import { Await, Badge, Card, Empty, Heading, RecordLink, Table, When, onSubmit } from "./parts";
import { type Route, href, recordHref, withQuery } from "./route";
import { may, useWho } from "./session";
import type { Class, Field, Row, Shown } from "./types";

const PAGE = 25;
const COLUMNS = 6;
const CELL_CHARACTERS = 90;
const TASK_STATES = [
  "free",
  "held",
  "lapsed",
  "blocked",
  "delayed",
  "incomplete",
  "parked",
  "cancelled",
  "done",
  "outdated",
];

interface Listing {
  records: Shown[];
  next?: string;
}

interface Props {
  definition: Class;
  /** The fields that the user may read. */
  readable: string[];
  pulse: number;
}

function Cell({ field }: { field?: Field }): JSX.Element {
  if (field?.mode === "task" && field.outdated) {
    return (
      <>
        <Badge text={field.state ?? ""} /> <Badge text="outdated" />
      </>
    );
  }
  if (field?.mode === "task" || (field?.mode === "authority" && field.state)) return <Badge text={field.state ?? ""} />;
  if (!field?.version) return <span class="faint">–</span>;
  // A listing has neither the entries nor their count.
  if (field.mode === "append") return <span class="faint">entries to #{field.version}</span>;
  const text = field.redacted ? "(redacted)" : display(field.value);
  return (
    <>
      <bdi>{text.length > CELL_CHARACTERS ? `${text.slice(0, CELL_CHARACTERS)}…` : text}</bdi>{" "}
      {field.outdated && <Badge text="outdated" />}
    </>
  );
}

function Filter({ definition, readable, query }: Omit<Props, "pulse"> & Pick<Route, "query">): JSX.Element {
  const choices = readable.filter((name) =>
    ["versioned", "soft", "task"].includes(definition.fields[name]?.mode ?? ""),
  );
  const spec = definition.fields[query.field ?? ""];
  const values =
    spec?.mode === "task"
      ? TASK_STATES
      : spec?.type === "boolean"
        ? ["true", "false"]
        : spec?.enum?.map((value) => display(value));
  const filter = (field?: string, value?: string) => (location.hash = withQuery({ field, value, cursor: null }));
  return (
    <form class="row" onSubmit={onSubmit(({ field, value }) => filter(field, value))}>
      <select
        name="field"
        aria-label="Filter by field"
        value={query.field ?? ""}
        onChange={(event) => filter(event.currentTarget.value)}
      >
        <option value="">Filter by…</option>
        {choices.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      {spec && values && (
        <select
          name="value"
          aria-label="Value"
          value={query.value ?? ""}
          onChange={(event) => filter(query.field, event.currentTarget.value)}
        >
          <option value="">any</option>
          {values.map((value) => (
            <option key={value}>{value}</option>
          ))}
        </select>
      )}
      {spec && !values && (
        <>
          <input
            key={`${query.field}=${query.value}`}
            name="value"
            aria-label="Value"
            placeholder="equals"
            defaultValue={query.value}
          />
          <button>Filter</button>
        </>
      )}
    </form>
  );
}

function Records({ definition, readable, pulse, query }: Props & Pick<Route, "query">): JSX.Element {
  const { field = "", value = "", cursor } = query;
  const spec = definition.fields[field];
  const loaded = useLoad(
    JSON.stringify([definition.name, value && field, value, cursor]),
    async () => {
      const filter =
        !spec || !value
          ? {}
          : spec.mode === "task"
            ? { task: field, state: value }
            : { where: JSON.stringify({ [field]: typed(value, spec.type) }) };
      return get<Listing>(`/v1/records/${definition.name}`, { ...filter, limit: PAGE, cursor });
    },
    pulse,
  );
  const columns = readable.slice(0, COLUMNS);
  return (
    <Card title="Records" aside={<Filter definition={definition} readable={readable} query={query} />}>
      <Await loaded={loaded}>
        {({ records, next }) => (
          <>
            {records.length ? (
              <Table columns={["Record", ...columns, "Created"]}>
                {records.map((record) => (
                  <tr key={record.record}>
                    <th scope="row">
                      <RecordLink record={record.record} short />
                    </th>
                    {columns.map((name) => (
                      <td key={name}>
                        <Cell field={record.fields[name]} />
                      </td>
                    ))}
                    <td class="faint">
                      <When at={record.created_at} />
                    </td>
                  </tr>
                ))}
              </Table>
            ) : (
              <Empty>
                {next
                  ? "No match so far; there are more records to look through."
                  : value
                    ? "No record matches this filter."
                    : "This class has no records yet."}
              </Empty>
            )}
            {(cursor || next) && (
              <footer class="links">
                {cursor && <a href={withQuery({ cursor: null })}>First page</a>}
                {next && <a href={withQuery({ cursor: next })}>Next page</a>}
              </footer>
            )}
          </>
        )}
      </Await>
    </Card>
  );
}

function Tasks({ definition, readable, pulse }: Props): JSX.Element | null {
  const tasks = readable.filter((name) => definition.fields[name]?.mode === "task");
  const loaded = useLoad(
    definition.name,
    () => {
      const lists = ["parked", "lapsed", "held"].flatMap((state) =>
        tasks.map(async (task) => ({
          task,
          state,
          ...(await get<Listing>(`/v1/records/${definition.name}`, { task, state, limit: PAGE })),
        })),
      );
      return Promise.all(lists);
    },
    pulse,
  );
  if (!tasks.length) return null;
  return (
    <Card title="Tasks">
      <Await loaded={loaded}>
        {(lists) => (
          <>
            {lists.some(({ records }) => records.length) ? (
              <Table columns={["Record", "Task", "State", "Holder", "Held for", "Lease ends", "Attempts"]}>
                {lists.flatMap(({ task, state, records }) =>
                  records.map(({ record, fields }) => {
                    const { owner, instance, at, lease_expires_at, attempts } = fields[task] as Field;
                    return (
                      <tr key={`${record} ${task} ${state}`}>
                        <th scope="row">
                          <RecordLink record={record} short />
                        </th>
                        <td>{task}</td>
                        <td>
                          <Badge text={state} />
                        </td>
                        <td>
                          <bdi>{owner ?? "–"}</bdi> <bdi class="faint">{instance}</bdi>
                        </td>
                        <td>
                          <When at={state === "held" ? at : undefined} bare />
                        </td>
                        <td>
                          <When at={lease_expires_at} />
                        </td>
                        <td>{attempts}</td>
                      </tr>
                    );
                  }),
                )}
              </Table>
            ) : (
              <Empty>No task is held, lapsed or parked.</Empty>
            )}
            {lists
              .filter(({ next }) => next)
              .map(({ task, state }) => (
                <footer key={task + state}>
                  <a href={withQuery({ field: task, value: state, cursor: null })}>
                    More records whose {task} is {state}
                  </a>
                </footer>
              ))}
          </>
        )}
      </Await>
    </Card>
  );
}

function Refusals({ definition, pulse }: Props): JSX.Element {
  const loaded = useLoad(
    definition.name,
    () => gather<Row>(`/v1/history/${definition.name}`, "rows", { outcome: "refused" }, 8),
    pulse,
  );
  return (
    <Card title="Recent refusals" aside={<a href={href(["contention", definition.name])}>Contention</a>}>
      <Await loaded={loaded}>
        {({ items }) =>
          items.length ? (
            <Table columns={["When", "Record", "Agent", "Write", "Refusal"]}>
              {items.map((row) => (
                <tr key={row.digest}>
                  <td class="faint">
                    <When at={row.at} />
                  </td>
                  <td>
                    <a href={recordHref("record", row.record, { seq: row.seq })}>
                      <bdi>{row.record.slice(definition.name.length + 1)}</bdi>
                    </a>
                  </td>
                  <td>
                    <bdi>{row.author}</bdi>
                  </td>
                  <td>
                    {row.op} {row.field}
                  </td>
                  <td>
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
  const shared = {
    definition,
    pulse: live.pulse,
    readable: Object.keys(definition.fields).filter((name) => may(who, "read", definition, name)),
  };
  return (
    <>
      <Heading title={definition.name} above={definition.description ?? "Fleet"} live={live} />
      <Tasks {...shared} />
      <Records {...shared} query={query} />
      <Refusals {...shared} />
    </>
  );
}
