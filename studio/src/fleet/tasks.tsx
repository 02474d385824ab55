// The tasks of a class that are held, or that need attention.

import type { JSX } from "preact";
import { get } from "../gateway/api";
import { useLoad } from "../gateway/loading";
import { may, useWho } from "../gateway/session";
import type { Class, Field, Shown } from "../gateway/types";
import { TaskActions } from "../tasks/actions";
import { Await, Badge, Card, Empty, RecordLink, Table, When, counted } from "../ui/parts";
import { href, withQuery } from "../ui/route";
import { FIRST_PAGE } from "./pager";

const STATES = ["parked", "lapsed", "held"];
const EACH_STATE = 10;

interface Board {
  states: Record<string, number>;
  tasks: Shown[];
}

interface TaskProps {
  record: Shown;
  field: string;
  definition: Class;
  done: () => void;
}

function Parked(props: TaskProps): JSX.Element {
  const { attempts = 0, error } = props.record.fields[props.field] as Field;
  const mayRetry = may(useWho(), "control", props.definition, props.field);
  return (
    <div class="why-parked">
      <div>
        Gave up after {counted(attempts, "attempt")}. No agent gets it until{" "}
        {mayRetry ? "it is retried" : `a role that controls ${props.field} retries it`}.
        {error && (
          <div class="last-error">
            Last error: <bdi>{error}</bdi>
          </div>
        )}
      </div>
      <TaskActions {...props} />
    </div>
  );
}

function TaskRow(props: TaskProps): JSX.Element {
  const { record, field } = props;
  const { state = "", owner, instance, at, lease_expires_at, attempts } = record.fields[field] as Field;
  return (
    <tr>
      <th scope="row">
        <RecordLink record={record.record} epoch={record.epoch} short />
      </th>
      <td>{field}</td>
      <td>
        <Badge text={state} />
      </td>
      {state === "parked" ? (
        <td colSpan={4} class="whole">
          <Parked {...props} />
        </td>
      ) : (
        <>
          <td data-label="holder" class="whole">
            <bdi>{owner ?? "–"}</bdi> <bdi class="faint">{instance}</bdi>
          </td>
          <td data-label="held for">
            <When at={state === "held" ? at : undefined} bare />
          </td>
          <td data-label="lease ends">
            <When at={lease_expires_at} />
          </td>
          <td data-label="attempts">{attempts}</td>
        </>
      )}
    </tr>
  );
}

export function Tasks({
  definition,
  fields,
  pulse,
}: {
  definition: Class;
  fields: string[];
  pulse: number;
}): JSX.Element {
  const loaded = useLoad(
    fields.join(),
    (signal) =>
      Promise.all(
        fields.map(async (field) => {
          const query = { states: STATES.join(), limit: EACH_STATE };
          return { field, ...(await get<Board>(`/v1/boards/${definition.name}/${field}`, query, signal)) };
        }),
      ),
    pulse,
  );
  const groups = STATES.flatMap((state) =>
    (loaded.data ?? []).map(({ field, states, tasks }) => ({
      field,
      state,
      count: states[state] ?? 0,
      records: tasks.filter((record) => record.fields[field]?.state === state),
    })),
  ).filter(({ count }) => count > 0);
  const totals = groups.map(({ field, state, count, records }) => (
    <a key={`${field} ${state}`} href={withQuery({ field, value: state, ...FIRST_PAGE })}>
      {count > records.length && `${records.length} of `}
      {count.toLocaleString()} {state}
      {fields.length > 1 && ` in ${field}`}
    </a>
  ));
  return (
    <Card title="Tasks" aside={totals}>
      <Await loaded={loaded}>
        {() =>
          groups.length ? (
            <Table columns={["Record", "Task", "State", "Holder", "Held for", "Lease ends", "Attempts"]} stacked>
              {groups.flatMap(({ field, records }) =>
                records.map((record) => (
                  <TaskRow
                    key={`${record.record} ${field}`}
                    record={record}
                    field={field}
                    definition={definition}
                    done={loaded.reload}
                  />
                )),
              )}
            </Table>
          ) : (
            <Empty>
              No task is held, lapsed or parked. <a href={href(["board", definition.name])}>The board</a> has the rest.
            </Empty>
          )
        }
      </Await>
    </Card>
  );
}
