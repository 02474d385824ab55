// What waits for a decision, in all classes.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { get } from "../gateway/api";
import { useLoad, useTicks } from "../gateway/loading";
import type { Row } from "../gateway/types";
import { Await, Badge, Card, Empty, Heading, Table, When } from "../ui/parts";
import { recordHref } from "../ui/route";
import { Excerpt } from "../ui/values";
import "./review.css";

const FIRST = 50;
/** The most that the gateway lists for one class. */
const MOST = 1000;
const POLL_MS = 4000;

interface Undecided {
  record: string;
  epoch: string;
  field: string;
  at: string;
  request?: Row;
  sources: Record<string, number>;
}

interface ClassReviews {
  requests: Undecided[];
  request_count: number;
  results: Undecided[];
  result_count: number;
}

interface Queue {
  oldest: Undecided[];
  total: number;
}

function merged(queues: Queue[], limit: number): Queue {
  const all = queues.flatMap(({ oldest }) => oldest).sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return { oldest: all.slice(0, limit), total: queues.reduce((sum, { total }) => sum + total, 0) };
}

async function waiting(classes: string[], limit: number): Promise<{ requests: Queue; results: Queue }> {
  const answers = await Promise.all(
    classes.map((name) => get<ClassReviews>(`/v1/reviews/${encodeURIComponent(name)}`, { limit })),
  );
  const requests = answers.map((each) => ({ oldest: each.requests, total: each.request_count }));
  const results = answers.map((each) => ({ oldest: each.results, total: each.result_count }));
  return { requests: merged(requests, limit), results: merged(results, limit) };
}

function Item({ item }: { item: Undecided }): JSX.Element {
  const { record, epoch, field, at, request, sources } = item;
  // The counts leave out what a request itself rests on, so "current" beside one would reassure falsely.
  const counts = Object.entries(sources).filter(([state]) => !request || state !== "current");
  return (
    <tr>
      <th scope="row">
        <a href={recordHref("review", record, request ? { request: request.seq, epoch } : { field, epoch })}>
          <bdi>{record}</bdi>
        </a>
      </th>
      <td>
        <div class="preview">
          <b>{field}</b>
          {request && " = "}
          {request && <Excerpt of={request} />}
        </div>
      </td>
      {request && (
        <td>
          <bdi>{request.author}</bdi>
        </td>
      )}
      <td class="sources">
        {counts.map(([state, count]) => (
          <span key={state}>
            {count} <Badge text={state} />{" "}
          </span>
        ))}
      </td>
      <td class="faint">
        <When at={at} />
      </td>
    </tr>
  );
}

interface WaitingProps {
  title: string;
  columns: string[];
  queue: Queue;
  showMore?: () => void;
  /** What to say if nothing waits. */
  children: ComponentChildren;
}

function Waiting({ title, columns, queue: { oldest, total }, showMore, children }: WaitingProps): JSX.Element {
  return (
    <Card title={title} aside={total > 0 && <Badge text={`${total.toLocaleString()} waiting`} />}>
      {total === 0 ? (
        <Empty>{children}</Empty>
      ) : (
        <div class="waiting">
          <Table columns={columns}>
            {oldest.map((item) => (
              <Item key={[item.record, item.field, item.request?.seq].join()} item={item} />
            ))}
          </Table>
        </div>
      )}
      {total > oldest.length && (
        <footer class="row">
          <span class="faint">
            The oldest {oldest.length.toLocaleString()} of {total.toLocaleString()}.
          </span>
          {showMore && <button onClick={showMore}>Show more</button>}
        </footer>
      )}
    </Card>
  );
}

export function Reviews({ classes }: { classes: string[] }): JSX.Element {
  const [limit, setLimit] = useState(FIRST);
  // A new limit is part of the pulse, so the longer list loads behind the shorter and the page keeps its place.
  const loaded = useLoad(classes.join(), () => waiting(classes, limit), `${useTicks(POLL_MS)} ${limit}`);
  const showMore = limit < MOST ? () => setLimit(Math.min(limit * 4, MOST)) : undefined;
  return (
    <>
      <Heading title="Review" above="What waits for a decision" />
      <Await loaded={loaded}>
        {({ requests, results }) => (
          <>
            <Waiting
              title="Open requests"
              columns={["Record", "Asks for", "From", "Record's sources", "Asked"]}
              queue={requests}
              showMore={showMore}
            >
              No request is open.
            </Waiting>
            <Waiting
              title="Results that wait for a decision"
              columns={["Record", "Decision", "Sources", "Created"]}
              queue={results}
              showMore={showMore}
            >
              No result waits for you.
            </Waiting>
          </>
        )}
      </Await>
    </>
  );
}
