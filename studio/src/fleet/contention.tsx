// Whose writes got whose refused.

import type { JSX } from "preact";
import { get } from "../gateway/api";
import { useLoad, useTicks } from "../gateway/loading";
import type { Class } from "../gateway/types";
import { Await, Badge, Card, Empty, Heading, Notice, RecordLink, Table, Tabs, When } from "../ui/parts";
import { type Route, href, withQuery } from "../ui/route";
import { counted } from "../ui/text";
import "./contention.css";

const PERIODS: Record<string, number> = { "15m": 900, "1h": 3600, "24h": 86_400, "7d": 604_800, "30d": 2_592_000 };
const POLL_MS = 30_000;
/** A page counts up to 20,000 refusals. */
const MOST_PAGES = 10;
const MOST_LINES = 100;
const MATRIX_SIDE = 10;
const UNKNOWN = "(gone or hidden)";

/** The refusals of one identity's writes that another's caused. It names the latest of them. */
interface Clash {
  winner?: string;
  loser: string;
  field_class: string;
  field?: string;
  outcome: string;
  count: number;
  record: string;
  epoch: string;
  seq: number;
  at: string;
}

interface Tally {
  refusals: number;
  collisions: number;
  clashes: Clash[];
  next?: string;
}

const keyOf = (clash: Clash) =>
  JSON.stringify([clash.winner, clash.loser, clash.field_class, clash.field, clash.outcome]);
const winnerOf = (clash: Clash) => clash.winner ?? UNKNOWN;
const sum = (clashes: Clash[]) => clashes.reduce((total, { count }) => total + count, 0);

/** The largest group first. */
function ranked(clashes: Clash[], key: (clash: Clash) => string): [string, Clash[]][] {
  return [...Map.groupBy(clashes, key)].sort(([, a], [, b]) => sum(b) - sum(a));
}

async function tallyOf(className: string, seconds: number, signal: AbortSignal): Promise<Tally> {
  const since = new Date(Date.now() - seconds * 1000).toISOString();
  const all: Tally = { refusals: 0, collisions: 0, clashes: [] };
  let pages = MOST_PAGES;
  do {
    const page = await get<Tally>(`/v1/contention/${className}`, { since, cursor: all.next }, signal);
    all.refusals += page.refusals;
    all.collisions += page.collisions;
    all.clashes = all.clashes.concat(page.clashes);
    all.next = page.next;
  } while (all.next && --pages > 0);
  // Pages run from new to old, so the first of a group names its latest refusal.
  const clashes = ranked(all.clashes, keyOf).map(([, group]) => ({ ...(group[0] as Clash), count: sum(group) }));
  return { ...all, clashes };
}

function Matrix({ clashes }: { clashes: Clash[] }): JSX.Element {
  const [winners, losers] = [ranked(clashes, winnerOf), ranked(clashes, (clash) => clash.loser)];
  const columns = losers.slice(0, MATRIX_SIDE).map(([name]) => name);
  const rows = winners.slice(0, MATRIX_SIDE).map(([winner, group]) => ({
    winner,
    counts: columns.map((loser) => sum(group.filter((clash) => clash.loser === loser))),
  }));
  const most = Math.max(1, ...rows.flatMap(({ counts }) => counts));
  return (
    <div class="matrix">
      <Table columns={["Writes by ↓ refused writes by →", ...columns]} stacked>
        {rows.map(({ winner, counts }) => (
          <tr key={winner}>
            <th scope="row" class="whole">
              <bdi>{winner}</bdi>
            </th>
            {counts.map((count, index) => (
              <td
                key={index}
                class={`heat-${Math.ceil((4 * count) / most)}`}
                data-label={`refused ${columns[index]} ×`}
              >
                {count ? count.toLocaleString() : "·"}
              </td>
            ))}
          </tr>
        ))}
      </Table>
      {Math.max(winners.length, losers.length) > MATRIX_SIDE && (
        <footer class="faint">These are the {MATRIX_SIDE} most frequent agents on each side.</footer>
      )}
    </div>
  );
}

function ByField({ clashes, className }: { clashes: Clash[]; className: string }): JSX.Element {
  return (
    <Card title="By field">
      <Table columns={["Writes by", "To the field", "Refused writes by", "As", "Refusals", "Latest"]} stacked>
        {clashes.slice(0, MOST_LINES).map((clash) => (
          <tr key={keyOf(clash)}>
            <td>
              <bdi>{winnerOf(clash)}</bdi>
            </td>
            <td data-label="wrote">
              {clash.field_class !== className && `${clash.field_class}: `}
              <b>{clash.field ?? UNKNOWN}</b>
            </td>
            <td data-label="and refused">
              <bdi>{clash.loser}</bdi>
            </td>
            <td>
              <Badge text={clash.outcome} />
            </td>
            <td class="share whole">
              <meter max={clashes[0]?.count} value={clash.count} aria-hidden="true" /> {clash.count.toLocaleString()}
            </td>
            <td data-label="latest">
              <RecordLink record={clash.record} epoch={clash.epoch} query={{ seq: clash.seq }} />{" "}
              <span class="faint">
                <When at={clash.at} />
              </span>
            </td>
          </tr>
        ))}
      </Table>
      {clashes.length > MOST_LINES && (
        <footer class="faint">
          The {MOST_LINES} most frequent of {clashes.length.toLocaleString()}.
        </footer>
      )}
    </Card>
  );
}

export function Contention({ definition, query }: { definition: Class } & Pick<Route, "query">): JSX.Element {
  const period = Object.hasOwn(PERIODS, query.period ?? "") ? (query.period as string) : "24h";
  const loaded = useLoad(
    period,
    (signal) => tallyOf(definition.name, PERIODS[period] as number, signal),
    useTicks(POLL_MS),
  );
  return (
    <>
      <Heading title={`Contention in ${definition.name}`} above="Whose writes got whose refused">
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
        {({ clashes, refusals, collisions, next }) => (
          <>
            {next && (
              <Notice tone="warn">
                Only the newest part of this period is counted. Choose a shorter one for a whole count.
              </Notice>
            )}
            {clashes.length ? (
              <>
                <Card
                  title="Between agents"
                  aside={
                    <span class="faint">
                      {collisions.toLocaleString()} of {counted(refusals, "refusal")} came from another write
                    </span>
                  }
                >
                  <Matrix clashes={clashes} />
                </Card>
                <ByField clashes={clashes} className={definition.name} />
              </>
            ) : (
              <Empty>
                No write was refused for another's in the last {period}.{" "}
                {refusals > 0 ? (
                  <>
                    {counted(refusals, "refusal")} had other causes;{" "}
                    <a href={href(["fleet", definition.name])}>Fleet</a> has the latest.
                  </>
                ) : (
                  period !== "30d" && <a href={withQuery({ period: "30d" })}>Look at 30 days</a>
                )}
              </Empty>
            )}
          </>
        )}
      </Await>
    </>
  );
}
