// One record or request, held still while a person decides on it.

import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useLoad, useTicks } from "../gateway/loading";
import { useWho } from "../gateway/session";
import { stateOf } from "../gateway/states";
import { Fields } from "../record/fields";
import { RevokeGrant } from "../record/revoke";
import { type Action, ActionState, useAction } from "../ui/action";
import { Await, Badge, Card, Empty, Heading, Notice, RecordLink, Tabs, When } from "../ui/parts";
import { type Route, href, useEpochInAddress, withQuery } from "../ui/route";
import { Byline, Value } from "../ui/values";
import { Changes } from "./changes";
import { decisionFields } from "./decision";
import { Decide } from "./form";
import { Answer, Asking, Elsewhere, Grounds, UNSEEN } from "./request";
import { type Address, type Ended, type Snapshot, hasMoved, takeSnapshot } from "./snapshot";
import "./review.css";

const WATCH_MS = 2000;

interface QuestionProps {
  snapshot: Snapshot;
  field?: string;
  action: Action;
  refresh: () => void;
}

/** What a decision would replace. */
function Standing({ snapshot, field = "", refresh }: QuestionProps): JSX.Element | null {
  const { view, definition } = snapshot;
  const current = view?.record.fields[field];
  if (!view || !current?.author) return null;
  const grants = current.mode === "authority";
  if (grants && stateOf(current) !== "granted") return null;
  // An answer is already shown with its value.
  const isAnswer = current.version === snapshot.asked?.answer?.version;
  if (!grants && snapshot.asked?.answer) return null;
  const title = grants ? "Unspent grant" : "Current value";
  return (
    <section class="review-part" aria-label={title}>
      {!isAnswer && (
        <>
          <h3>{title}</h3>
          <Value of={current} />
          {grants && (
            <div>
              for <bdi>{current.to}</bdi>, expiry <When at={current.grant_expires_at} />{" "}
              {Boolean(current.outdated?.length) && <Badge text="lapsed" />}
            </div>
          )}
          <Byline of={current} />
        </>
      )}
      {grants && <RevokeGrant record={view.record} field={field} definition={definition} done={refresh} />}
    </section>
  );
}

function Question(props: QuestionProps): JSX.Element {
  const { snapshot, action } = props;
  const { asked, definition, epoch, grounds } = snapshot;
  const fields = decisionFields(useWho(), definition);
  const field = asked?.request.field ?? props.field ?? fields[0];
  if (!field)
    return (
      <Card title="Decision">
        <Empty>This class has nothing for you to decide.</Empty>
      </Card>
    );
  const links = fields.map((text) => ({ text, to: withQuery({ field: text, epoch }), current: text === field }));
  const isOpen = !asked?.answer;
  return (
    <Card
      title={asked ? `Request for ${field}` : `Decide ${field}`}
      aside={asked ? <Badge text={asked.state} /> : fields.length > 1 && <Tabs label="Decision" links={links} />}
    >
      {asked && <Asking request={asked.request} />}
      {asked && <Answer asked={asked} />}
      {isOpen && grounds.some(({ state }) => state === "stale" || state === "missing") && (
        <Notice tone="warn">
          <b>What this request rests on has changed since it was made.</b> The asker may no longer want it.
        </Notice>
      )}
      <Standing {...props} field={field} />
      {isOpen && <Decide snapshot={snapshot} field={field} action={action} />}
    </Card>
  );
}

function Sources({ snapshot: { view, sources } }: { snapshot: Snapshot }): JSX.Element {
  const meanings = { ...UNSEEN, stale: "The value that was cited has since been replaced. This is the newer one." };
  return (
    <>
      {view?.sources.map(({ record, state }) => {
        const shown = sources.get(record);
        return (
          <Card key={record} title={`Source ${record}`} aside={<Badge text={state} />}>
            {meanings[state] && <p class="padded faint">{meanings[state]}</p>}
            {shown && <Fields record={shown} />}
          </Card>
        );
      })}
      {view?.truncated && <Empty>It has more sources than a view holds.</Empty>}
      <Elsewhere citations={view?.elsewhere ?? []} />
    </>
  );
}

function Subject({ snapshot }: { snapshot: Snapshot }): JSX.Element {
  const { name, epoch, view, asked, grounds } = snapshot;
  return (
    <>
      {asked && <Grounds request={asked.request} grounds={grounds} />}
      <Card title="Record" aside={view && <RecordLink record={name} epoch={epoch} />}>
        {view ? (
          <Fields record={view.record} />
        ) : (
          <Empty>The record does not exist yet.{!asked?.answer && " Accepting creates it."}</Empty>
        )}
      </Card>
      <Sources snapshot={snapshot} />
    </>
  );
}

function Opened({ snapshot, field, reload }: { snapshot: Snapshot; field?: string; reload: () => void }): JSX.Element {
  const action = useAction();
  // Hidden until its successor arrives. The form stays mounted meanwhile, and so keeps what was typed.
  const [outdated, setOutdated] = useState<Snapshot>();
  const [decisions, setDecisions] = useState(0);
  const isOutdated = outdated === snapshot;
  const replace = () => {
    setOutdated(snapshot);
    reload();
  };
  const refresh = () => {
    action.reset();
    replace();
  };
  const run: Action["run"] = (act) =>
    action.run(async () => {
      const done = await act();
      setDecisions((count) => count + 1);
      replace();
      return done;
    });
  // News is only ever compared with the snapshot, and never shown in its place.
  const watched = useLoad(snapshot.name, async () => (await hasMoved(snapshot)) && snapshot, useTicks(WATCH_MS));
  return (
    <>
      {!isOutdated && <Await loaded={{ ...watched, data: true }}>{() => null}</Await>}
      <ActionState action={action} moved={!isOutdated && watched.data === snapshot} refresh={refresh}>
        <Changes seen={snapshot} />
      </ActionState>
      {isOutdated && <p class="loading">Loading…</p>}
      <div class="columns review" hidden={isOutdated}>
        <div>
          <Subject snapshot={snapshot} />
        </div>
        <div>
          <Question key={decisions} snapshot={snapshot} field={field} action={{ ...action, run }} refresh={refresh} />
        </div>
      </div>
    </>
  );
}

function EndedLife({ address, ended }: { address: Address; ended: Ended }): JSX.Element {
  const { epoch, archived, request } = ended;
  return (
    <>
      <Notice tone="warn">
        <b>This {address.request ? "request" : "review"} belongs to a life of the record that has ended.</b> The record
        expired or was deleted, so there is nothing to decide.{" "}
        {archived ? (
          <>
            See the archive of <RecordLink record={address.name} epoch={epoch} query={{ seq: request?.seq }} />.
          </>
        ) : (
          "No archive of it is kept."
        )}
      </Notice>
      {request && (
        <Card title={`Request for ${request.field}`}>
          <Asking request={request} />
        </Card>
      )}
    </>
  );
}

function Addressed({ address, field }: { address: Address; field?: string }): JSX.Element {
  // An address without an epoch stays with the life that it first opened.
  const epoch = useRef(address.epoch);
  const loaded = useLoad(address.name, () => takeSnapshot({ ...address, epoch: epoch.current }));
  useEffect(() => {
    epoch.current ??= loaded.data?.epoch;
  }, [loaded.data]);
  useEpochInAddress(address.name, address, loaded.data?.epoch);
  return (
    <Await loaded={loaded}>
      {(found) =>
        "ended" in found ? (
          <EndedLife address={address} ended={found} />
        ) : (
          <Opened snapshot={found} field={field} reload={loaded.reload} />
        )
      }
    </Await>
  );
}

export function Review({ record, query }: { record: string } & Pick<Route, "query">): JSX.Element {
  const { request, epoch, field } = query;
  return (
    <>
      <Heading title={`Review ${record}`} above={<a href={href(["review"])}>← All that waits</a>} />
      <Addressed
        key={[record, request, epoch, field].join()}
        address={{ name: record, request, epoch }}
        field={field}
      />
    </>
  );
}
