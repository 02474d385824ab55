// All that a row says besides its value.

import type { ComponentChildren, JSX } from "preact";
import { causeOf } from "../gateway/causes";
import type { Premise, Row } from "../gateway/types";
import { RecordLink, When } from "../ui/parts";
import { recordHref } from "../ui/route";
import { Byline, Value, premiseText } from "../ui/values";

function RowLink({ row, seq }: { row: Row; seq: number }): JSX.Element {
  return <a href={recordHref("record", row.record, { epoch: row.epoch, seq })}>#{seq}</a>;
}

function PremiseLink({ row, premise }: { row: Row; premise: Premise }): JSX.Element {
  const { record, field, version } = premise;
  const text = <bdi>{premiseText(premise)}</bdi>;
  if (!version) return text;
  const epoch = premise.epoch ?? (record ? undefined : row.epoch);
  return <a href={recordHref("record", record ?? row.record, { epoch, field, version })}>{text}</a>;
}

function listed(items: JSX.Element[]): ComponentChildren {
  return items.flatMap((item, index) => (index ? [", ", item] : [item]));
}

function TaskFacts({ row }: { row: Row }): JSX.Element {
  return (
    <>
      {row.owner && (
        <div>
          Held by <bdi>{row.owner}</bdi>; the lease's end: <When at={row.lease_expires_at} />
        </div>
      )}
      {row.instance && (
        <div>
          Instance <bdi>{row.instance}</bdi>
        </div>
      )}
      {row.took_over_from && (
        <div>
          Taken from <bdi>{row.took_over_from}</bdi>
        </div>
      )}
      {row.done && <div>Finished the task</div>}
      {row.failed && <div>The attempt failed</div>}
      {row.unseen && <div>Did not finish the task, since {row.unseen.join(", ")} had changed unseen</div>}
      {row.reopens && <div>Reopened {row.reopens.join(", ")}</div>}
      {row.retry_at && (
        <div>
          Delay ends <When at={row.retry_at} />
        </div>
      )}
    </>
  );
}

/** `standing` is as for `causeOf`. */
export function RowFacts({ row, standing }: { row: Row; standing?: Row }): JSX.Element {
  const cause = causeOf(row, standing);
  const cited = row.cites?.map(({ record, store }, index) =>
    store ? (
      <bdi key={index}>
        {record} in {store}
      </bdi>
    ) : (
      <RecordLink
        key={index}
        record={record}
        query={{ seq: row.cited_seqs?.[index], digest: row.cites?.[index]?.digest }}
      />
    ),
  );
  return (
    <>
      {cause && (
        <div class="cause">
          Refused: <bdi>{cause}</bdi>
        </div>
      )}
      <Byline of={row} />
      <div class="facts">
        {row.based_on && (
          <div>
            Based on{" "}
            {listed(row.based_on.map((premise, index) => <PremiseLink key={index} row={row} premise={premise} />))}
          </div>
        )}
        {cited && <div>Cites {listed(cited)}</div>}
        <TaskFacts row={row} />
        {row.to && (
          <div>
            Granted to <bdi>{row.to}</bdi>, expiry <When at={row.grant_expires_at} />
          </div>
        )}
        {row.answers !== undefined && (
          <div>
            Answers the request <RowLink row={row} seq={row.answers} />
          </div>
        )}
        {row.target !== undefined && (
          <div>
            {row.outcome === "APPLIED" ? "Erased" : "Tried to erase"} the row <RowLink row={row} seq={row.target} />
          </div>
        )}
        {row.txn && (
          <div>
            In the transaction <code>{row.txn}</code>
          </div>
        )}
        {row.invocation !== undefined && (
          <div>
            Invocation: <Value of={{ value: row.invocation }} />
          </div>
        )}
      </div>
    </>
  );
}
