import type { JSX } from "preact";
import { gather, getIfShown, pathOf } from "./api";
import { useLoad, useTicks } from "./loading";
import { Await, Card, Empty, Heading, Notice, Table, Tabs, When } from "./parts";
import { type Route, recordHref, withQuery } from "./route";
import type { Class, Moved, Row, Rows } from "./types";
import "./contention.css";

const PERIODS: Record<string, number> = { "15m": 900, "1h": 3600, "24h": 86_400, "7d": 604_800, "30d": 2_592_000 };
const MOST_REFUSALS = 5000;
const MOST_LOOKUPS = 100;
const MATRIX_SIDE = 10;
const UNKNOWN = "(unknown)";

/** One refusal, and one write that caused it. */
interface Clash {
  winner: string;
  field: string;
  row: Row;
}

/** Finds the writes that a refusal names only by version or digest, among each record's newest. */
function causeFinder(): (row: Row, moved: Moved) => Promise<Clash> {
  const histories = new Map<string, Promise<Rows | null>>();
  return async (row, moved) => {
    const record = moved.record ?? row.record;
    if (!moved.author && !histories.has(record) && histories.size < MOST_LOOKUPS) {
      histories.set(
        record,
        getIfShown<Rows>(`/v1/records/${pathOf(record)}/history`, { outcome: "APPLIED", limit: 1000 }),
      );
    }
    const write = moved.author
      ? undefined
      : (await histories.get(record))?.rows.find((other) =>
          moved.field
            ? other.epoch === row.epoch && other.field === moved.field && other.version === moved.current_version
            : other.digest === moved.current_digest,
        );
    const field = moved.field ?? write?.field ?? UNKNOWN;
    const [own, other] = [row.record, record].map((name) => name.split("/")[0]);
    return {
      winner: moved.author ?? write?.author ?? UNKNOWN,
      field: own === other ? field : `${other}: ${field}`,
      row,
    };
  };
}

async function clashesIn(
  className: string,
  seconds: number,
): Promise<{ clashes: Clash[]; refusals: number; more: boolean }> {
  const since = new Date(Date.now() - seconds * 1000).toISOString();
  const { items, more } = await gather<Row>(
    `/v1/history/${className}`,
    "rows",
    { outcome: "refused", since },
    MOST_REFUSALS,
  );
  const find = causeFinder();
  const causes = (row: Row): Moved[] =>
    row.moved ??
    (row.outcome === "STALE" && row.field ? [{ field: row.field, current_version: row.current_version }] : []);
  return {
    clashes: await Promise.all(items.flatMap((row) => causes(row).map((moved) => find(row, moved)))),
    refusals: items.length,
    more,
  };
}

/** The largest group first. */
function ranked(clashes: Clash[], key: (clash: Clash) => string): [string, Clash[]][] {
  return [...Map.groupBy(clashes, key)].sort(([, a], [, b]) => b.length - a.length);
}

function Matrix({ clashes }: { clashes: Clash[] }): JSX.Element {
  const winners = ranked(clashes, (clash) => clash.winner).slice(0, MATRIX_SIDE);
  const losers = ranked(clashes, (clash) => clash.row.author)
    .slice(0, MATRIX_SIDE)
    .map(([name]) => name);
  const count = (group: Clash[], loser: string) => group.filter((clash) => clash.row.author === loser).length;
  const most = Math.max(...winners.flatMap(([, group]) => losers.map((loser) => count(group, loser))));
  return (
    <div class="matrix">
      <Table columns={["Writes by ↓ refused writes by →", ...losers]}>
        {winners.map(([winner, group]) => (
          <tr key={winner}>
            <th scope="row">
              <bdi>{winner}</bdi>
            </th>
            {losers.map((loser) => (
              <td key={loser} class={`heat-${Math.ceil((4 * count(group, loser)) / most)}`}>
                {count(group, loser) || "·"}
              </td>
            ))}
          </tr>
        ))}
      </Table>
    </div>
  );
}

export function Contention({ definition, query }: { definition: Class } & Pick<Route, "query">): JSX.Element {
  const period = Object.hasOwn(PERIODS, query.period ?? "") ? (query.period as string) : "24h";
  const loaded = useLoad(
    `${definition.name} ${period}`,
    () => clashesIn(definition.name, PERIODS[period] as number),
    useTicks(30_000),
  );
  return (
    <>
      <Heading title={`Contention in ${definition.name}`} above="Whose writes invalidate whose">
        <Tabs
          label="Period"
          links={Object.keys(PERIODS).map((text) => ({
            text,
            to: withQuery({ period: text }),
            current: text === period,
          }))}
        />
      </Heading>
      <Await loaded={loaded}>
        {({ clashes, refusals, more }) => (
          <>
            {more && (
              <Notice tone="warn">
                Only the newest part of this period is counted. Choose a shorter one for a whole count.
              </Notice>
            )}
            {!clashes.length ? (
              <Empty>No write was refused for another's in the last {period}.</Empty>
            ) : (
              <>
                <Card
                  title="Between agents"
                  aside={
                    <span class="faint">
                      {new Set(clashes.map((clash) => clash.row)).size} of {refusals} refusals came from another write
                    </span>
                  }
                >
                  <Matrix clashes={clashes} />
                </Card>
                <Card title="By field">
                  <Table columns={["Writes by", "To the field", "Refused writes by", "Refusals", "Latest"]}>
                    {ranked(clashes, ({ winner, field, row }) => JSON.stringify([winner, field, row.author])).map(
                      ([key, group], _, all) => {
                        const { winner, field, row } = group[0] as Clash;
                        return (
                          <tr key={key}>
                            <td>
                              <bdi>{winner}</bdi>
                            </td>
                            <td>
                              <b>{field}</b>
                            </td>
                            <td>
                              <bdi>{row.author}</bdi>
                            </td>
                            <td>
                              <meter max={all[0]?.[1].length} value={group.length} aria-hidden="true" /> {group.length}
                            </td>
                            <td>
                              <a href={recordHref("record", row.record, { seq: row.seq })}>
                                <bdi>{row.record}</bdi>
                              </a>{" "}
                              <span class="faint">
                                <When at={row.at} />
                              </span>
                            </td>
                          </tr>
                        );
                      },
                    )}
                  </Table>
                </Card>
              </>
            )}
          </>
        )}
      </Await>
    </>
  );
}
