// The Impact screen: choosing a version, and walking from it.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { classOf, fieldPath, get } from "../gateway/api";
import { type Life, findLife, historyOf } from "../gateway/life";
import { useLoad, useTicks } from "../gateway/loading";
import type { Shown } from "../gateway/types";
import { inOrder, isWrite } from "../gateway/versions";
import { Await, Card, Empty, Heading, Notice, onSubmit } from "../ui/parts";
import { type Route, recordHref, useEpochInAddress } from "../ui/route";
import { Ended } from "./ended";
import { ImpactGraph, type Walk } from "./impact_graph";

const LISTED_ROWS = 50;
const REFRESH_MS = 10_000;

/** Throws the gateway's reason if there is no such record to show. */
async function writtenLife(record: string, epoch?: string): Promise<Life> {
  const life = await findLife(record, epoch);
  if (!life.shown && !life.successor) await historyOf(life, { limit: 1 });
  return life;
}

/** A few of the field's versions, to suggest. */
function Suggestions({ life, field }: { life: Life; field: string }): JSX.Element {
  const { record, epoch } = life;
  const { data } = useLoad(JSON.stringify([record, epoch, field, life.shown?.fields[field]?.version]), () =>
    historyOf(life, { field, outcome: "APPLIED", limit: LISTED_ROWS }),
  );
  const versions = inOrder([0, ...(data?.rows ?? []).filter(isWrite).map((row) => row.version)]).toReversed();
  return (
    <datalist id="versions">
      {versions.map((version) => (
        <option key={version} value={version} label={version ? undefined : "unwritten"} />
      ))}
    </datalist>
  );
}

function Picker({
  record,
  life,
  field,
  version,
}: {
  record: string;
  life?: Life;
  field?: string;
  version?: string;
}): JSX.Element {
  const [picked, setPicked] = useState<string>();
  const choose = onSubmit((chosen) => {
    const name = chosen.record?.trim() ?? "";
    const query = { epoch: name === record ? life?.epoch : null, field: chosen.field, version: chosen.version?.trim() };
    location.hash = recordHref("impact", name, classOf(name) === classOf(record) ? query : {});
  });
  return (
    <form class="row impact-picker" onSubmit={choose}>
      <label>
        Record <input name="record" defaultValue={record} placeholder="CLASS/ID" pattern="[^\/]+/[^\/]+" required />
      </label>
      {life?.shown && field && (
        <>
          <label>
            Field{" "}
            <select name="field" value={picked ?? field} onChange={(event) => setPicked(event.currentTarget.value)}>
              {Object.keys(life.shown.fields).map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </label>
          <label>
            Version{" "}
            <input
              name="version"
              list="versions"
              defaultValue={version}
              placeholder="newest"
              inputMode="numeric"
              pattern="\s*\d+\s*"
              autocomplete="off"
            />
          </label>
          <Suggestions life={life} field={picked ?? field} />
        </>
      )}
      <button>Show</button>
    </form>
  );
}

function Walks({
  record: { record, epoch },
  field,
  version,
  pulse,
}: {
  record: Shown;
  field: string;
  version?: string;
  pulse: number;
}): JSX.Element {
  const walk = (kind: string) => get<Walk>(`${fieldPath(record, field)}/${kind}`, { epoch, version });
  const loaded = useLoad(
    JSON.stringify([record, epoch, field, version]),
    () => Promise.all([walk("why"), walk("impact")]),
    pulse,
  );
  return (
    <Await loaded={loaded}>
      {([why, impact]) => {
        const hidden = why.hidden + impact.hidden;
        const aside = (
          <>
            <span class="faint">
              rested on {why.premises?.length} · {impact.dependents?.length} rested on it
            </span>
            <a href={recordHref("record", record, { epoch, tab: "blame", field })}>All versions</a>
          </>
        );
        return (
          <Card title={`${field}@${impact.version}`} aside={aside}>
            {hidden > 0 && (
              <Notice tone="info">
                {hidden} more {hidden === 1 ? "is" : "are"} in fields that you may not read.
              </Notice>
            )}
            {Boolean(why.expired) && (
              <Notice tone="info">{why.expired} of its premises are in records that have expired.</Notice>
            )}
            {(why.truncated || impact.truncated) && (
              <Notice tone="warn">The graph is too large to show whole. Choose a version further out.</Notice>
            )}
            <ImpactGraph root={{ record, epoch, field, version: impact.version, depth: 0 }} why={why} impact={impact} />
          </Card>
        );
      }}
    </Await>
  );
}

export function Impact({ record, query }: { record: string } & Pick<Route, "query">): JSX.Element {
  const { epoch, version } = query;
  const pulse = useTicks(REFRESH_MS);
  const loaded = useLoad(
    JSON.stringify([record, epoch]),
    async () => (record ? writtenLife(record, epoch || undefined) : null),
    pulse,
  );
  const life = loaded.data ?? undefined;
  useEpochInAddress(record, query, life?.epoch);
  const fields = life?.shown?.fields ?? {};
  const field = query.field ?? Object.keys(fields).find((name) => fields[name]?.version);
  return (
    <>
      <Heading title="Impact" above="What a version rested on, and what rested on it" />
      <Picker key={JSON.stringify([record, query])} record={record} life={life} field={field} version={version} />
      {life && <Ended life={life} />}
      <Await loaded={loaded}>
        {(life) => {
          if (!life) return <Empty>Name a record, or choose Impact beside any field.</Empty>;
          if (!life.shown && life.successor)
            return <Empty>That life of the record has ended, and no archive of it is kept.</Empty>;
          if (!life.shown || !field) return <Empty>This record has no written field that you may read.</Empty>;
          if (version && !/^\d+$/.test(version))
            return <Notice tone="warn">“{version}” is not a version: those are whole numbers.</Notice>;
          return <Walks record={life.shown} field={field} version={version} pulse={pulse} />;
        }}
      </Await>
    </>
  );
}
