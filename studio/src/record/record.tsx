// The Record screen: one life of a record.

import type { JSX } from "preact";
import { classOf, idOf, isRefusal } from "../gateway/api";
import { type Life, type Stretch, citedEpoch, findLife, findStretch } from "../gateway/life";
import { useFeed, useKept, useLoad } from "../gateway/loading";
import type { Row, Written } from "../gateway/types";
import { Await, Badge, Card, Empty, Heading, Notice, Tabs } from "../ui/parts";
import { type Route, href, recordHref, useEpochInAddress } from "../ui/route";
import { Byline, Value } from "../ui/values";
import { Blame } from "./blame";
import { Ended } from "./ended";
import { FieldVersions } from "./field_versions";
import { Fields } from "./fields";
import { Chain, Coverage } from "./integrity";
import { Timeline } from "./timeline";
import "./record.css";

/** A coding agent's checkpoint is only `{"text": …}`, and reads better as that text. */
function documentOf(row: Row): Written {
  const { text, ...rest } = Object(row.value) as { text?: unknown };
  return typeof text === "string" && !Object.keys(rest).length ? { value: text } : row;
}

function Checkpoints({ life: { checkpoints: rows, ended } }: { life: Life }): JSX.Element {
  return (
    <Card title="Checkpoints">
      {!rows.length && (
        <Empty>
          {ended ? "An archive's checkpoints are in its timeline." : "There is no checkpoint that you may read."}
        </Empty>
      )}
      <dl class="fields">
        {rows.map((row) => (
          <div key={row.seq}>
            <dt>
              <span class="faint">role</span> <b>{row.role}</b>
              <div class="faint">
                had read to{" "}
                {row.record_version ? (
                  <a href={recordHref("record", row.record, { epoch: row.epoch, at: row.record_version })}>
                    version {row.record_version}
                  </a>
                ) : (
                  "before the first write"
                )}
              </div>
            </dt>
            <dd>
              <Value of={documentOf(row)} />
              <Byline of={row} />
            </dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}

function Overview({ life, stretch, at }: { life: Life; stretch: Stretch; at?: string }): JSX.Element {
  const { shown, ended } = life;
  return (
    <>
      <Timeline stretch={stretch} checkpoints={life.checkpoints} />
      {!shown && <Empty>No write has created this record; it has only refusals or requests.</Empty>}
      {shown && !ended && <FieldVersions key={life.epoch} record={shown} rows={stretch.rows} at={at} />}
      {shown && ended && (
        <Card title="Fields" aside={<span class="faint">as they stood at the end</span>}>
          {at && (
            <Notice tone="info">An archive keeps only its last version whole. Blame has each field's past.</Notice>
          )}
          <Fields record={shown} />
        </Card>
      )}
    </>
  );
}

/** A life that is not kept has no rows to show, but the record that has its id now is worth a link. */
async function load(record: string, query: Route["query"]): Promise<{ life: Life; stretch: Stretch | null }> {
  const life = await findLife(record, query.epoch || (await citedEpoch(record, query)));
  try {
    return { life, stretch: await findStretch(life, query) };
  } catch (error) {
    if (isRefusal(error, 404) && life.successor) return { life, stretch: null };
    throw error;
  }
}

export function RecordScreen({ record, query }: { record: string } & Pick<Route, "query">): JSX.Element {
  const className = classOf(record);
  const live = useFeed(className, { id: idOf(record) });
  const tab = query.tab ?? "overview";
  const { epoch, cursor, from, seq, field, version, digest } = query;
  const place = tab === "overview" ? { epoch, cursor, from, seq, field, version, digest } : { epoch };
  const latest = useLoad(JSON.stringify([record, place]), () => load(record, place), live.pulse);
  useEpochInAddress(record, query, latest.data?.life.epoch);
  const loaded = useKept(latest);
  const { life, stretch } = loaded.data ?? {};
  const isPresent = !life?.ended && !life?.successor;
  const links = ["Overview", "Blame", "Checkpoints"].map((text) => ({
    text,
    to: recordHref("record", record, {
      epoch: life?.epoch ?? epoch,
      tab: text === "Overview" ? null : text.toLowerCase(),
    }),
    current: text.toLowerCase() === tab,
  }));
  if (isPresent)
    links.push({ text: "Review", to: recordHref("review", record, { epoch: life?.epoch }), current: false });
  return (
    <>
      <Heading
        title={record}
        above={<a href={href(["fleet", className])}>← {className}</a>}
        live={isPresent ? live : undefined}
      >
        {life && stretch && <Chain life={life} rows={stretch.last?.seq ?? 0} />}
        {life?.ended && <Badge text="Archived" tone="warn" />}
      </Heading>
      {stretch?.last && <Coverage key={stretch.last.epoch} last={stretch.last} />}
      {life && <Ended life={life} />}
      <Tabs label="Record" links={links} />
      <Await loaded={loaded}>
        {({ life, stretch }) => {
          if (!stretch) return <Empty>That life of the record has ended, and no archive of it is kept.</Empty>;
          if (tab === "checkpoints") return <Checkpoints life={life} />;
          if (tab === "blame" && life.shown) return <Blame record={life.shown} query={query} pulse={live.pulse} />;
          return <Overview life={life} stretch={stretch} at={query.at} />;
        }}
      </Await>
    </>
  );
}
