import type { JSX } from "preact";
import { gather, get } from "./api";
import { display } from "./json";
import { useLoad, useTicks } from "./loading";
import { Await, Badge, Card, Empty, Heading, Table, When } from "./parts";
import { recordHref } from "./route";
import { may, useWho } from "./session";
import { readView } from "./snapshot";
import type { Class, Identity, Row, Shown, Source } from "./types";

const MOST = 50;
const POLL_MS = 4000;

/** The fields that take a decision on what one has seen, and that the user may write. */
export function decisionFields(who: Identity, definition: Class): string[] {
  return Object.entries(definition.fields)
    .filter(
      ([name, { mode, basis }]) =>
        (mode === "authority" || (basis === "required" && mode !== "task")) && may(who, "write", definition, name),
    )
    .map(([name]) => name);
}

async function waitingIn(who: Identity, className: string) {
  const definition = await get<Class>(`/v1/classes/${className}`);
  const requests = await gather<Row>(`/v1/requests/${className}`, "requests", {}, MOST);
  const fields = decisionFields(who, definition).filter((field) => may(who, "read", definition, field));
  const lists = await Promise.all(
    fields.map(async (field) => {
      const { mode, depends_on = [] } = definition.fields[field] ?? {};
      // An authority that agents can ask for, or that depends on nothing, waits only where it has been requested.
      const onRequest = Object.values(definition.roles).some(({ request }) =>
        request?.some((name) => name === "*" || name === field),
      );
      if (mode === "authority" && (onRequest || !depends_on.length)) return { items: [], more: false };
      const { items, more } = await gather<Shown>(
        `/v1/records/${className}`,
        "records",
        { where: JSON.stringify({ [field]: null }) },
        MOST,
      );
      const isAsked = (record: string) => requests.items.some((row) => row.record === record && row.field === field);
      const ready = items.filter(
        ({ record, fields }) => depends_on.every((name) => fields[name]?.version) && !isAsked(record),
      );
      return { items: ready.map(({ record, created_at }) => ({ record, field, at: created_at })), more };
    }),
  );
  return {
    requests: requests.items,
    results: lists.flatMap(({ items }) => items),
    more: requests.more || lists.some(({ more }) => more),
  };
}

async function waiting(who: Identity, classes: string[]) {
  const all = await Promise.all(classes.map((name) => waitingIn(who, name)));
  const byAge = <T extends { at: string }>(items: T[]) => items.toSorted((a, b) => a.at.localeCompare(b.at));
  const [requests, results] = [byAge(all.flatMap((each) => each.requests)), byAge(all.flatMap((each) => each.results))];
  const shown = { requests: requests.slice(0, MOST), results: results.slice(0, MOST) };
  const records = [...new Set([...shown.requests, ...shown.results].map(({ record }) => record))];
  const sources = new Map(
    await Promise.all(records.map(async (record) => [record, (await readView(record))?.sources ?? []] as const)),
  );
  return { ...shown, sources, more: all.some(({ more }) => more) || Math.max(requests.length, results.length) > MOST };
}

function SourceStates({ sources = [] }: { sources?: Source[] }): JSX.Element {
  if (!sources.length) return <span class="faint">none</span>;
  return (
    <>
      {[...Map.groupBy(sources, ({ state }) => state)].map(([state, group]) => (
        <span key={state}>
          {group.length} <Badge text={state} />{" "}
        </span>
      ))}
    </>
  );
}

export function Reviews({ classes }: { classes: string[] }): JSX.Element {
  const who = useWho();
  const loaded = useLoad(classes.join(), () => waiting(who, classes), useTicks(POLL_MS));
  return (
    <>
      <Heading title="Review" above="What waits for a decision" />
      <Await loaded={loaded}>
        {({ requests, results, sources, more }) => (
          <>
            <Card title="Open requests">
              {!requests.length ? (
                <Empty>No request is open.</Empty>
              ) : (
                <Table columns={["Record", "Asks for", "From", "Sources", "Asked"]}>
                  {requests.map((row) => (
                    <tr key={row.digest}>
                      <th scope="row">
                        <a href={recordHref("review", row.record, { request: row.seq })}>
                          <bdi>{row.record}</bdi>
                        </a>
                      </th>
                      <td>
                        <b>{row.field}</b> = <bdi>{row.redacted ? "(redacted)" : display(row.value).slice(0, 80)}</bdi>
                      </td>
                      <td>
                        <bdi>{row.author}</bdi>
                      </td>
                      <td>
                        <SourceStates sources={sources.get(row.record)} />
                      </td>
                      <td class="faint">
                        <When at={row.at} />
                      </td>
                    </tr>
                  ))}
                </Table>
              )}
            </Card>
            <Card title="Results that wait for a decision">
              {!results.length ? (
                <Empty>No result waits for you.</Empty>
              ) : (
                <Table columns={["Record", "Decision", "Sources", "Created"]}>
                  {results.map(({ record, field, at }) => (
                    <tr key={`${record} ${field}`}>
                      <th scope="row">
                        <a href={recordHref("review", record, { field })}>
                          <bdi>{record}</bdi>
                        </a>
                      </th>
                      <td>
                        <b>{field}</b>
                      </td>
                      <td>
                        <SourceStates sources={sources.get(record)} />
                      </td>
                      <td class="faint">
                        <When at={at} />
                      </td>
                    </tr>
                  ))}
                </Table>
              )}
            </Card>
            {more && <Empty>These are the oldest. More appear as they are decided.</Empty>}
          </>
        )}
      </Await>
    </>
  );
}
