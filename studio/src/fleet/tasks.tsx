// The tasks of a class that are held, or that need attention.

import type { JSX } from "preact";
import { useLoad } from "../gateway/loading";
import type { Class, Shown } from "../gateway/types";
import { TaskActions } from "../tasks/actions";
import { TaskFacts } from "../tasks/facts";
import { type Queue, loadSummary, taskOf } from "../tasks/tasks";
import { Await, Badge, Card, Empty, RecordLink, Table } from "../ui/parts";
import { withQuery } from "../ui/route";
import { FIRST_PAGE } from "./pager";

const STATES = ["parked", "lapsed", "held"];
const EACH_STATE = 10;

function TaskRow({ record, ...queue }: Queue & { record: Shown }): JSX.Element {
  const task = taskOf(record, queue);
  return (
    <tr>
      <th scope="row">
        <RecordLink record={record.record} epoch={record.epoch} short />
      </th>
      <td>{queue.field}</td>
      <td>
        <Badge text={task.state ?? ""} />
      </td>
      <td class="whole">
        <div class="task-details">
          <TaskFacts task={task} of={record.record} whole />
          <TaskActions record={record} {...queue} />
        </div>
      </td>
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
    () =>
      Promise.all(
        fields.map(async (field) => {
          const query = { states: STATES.join(), limit: EACH_STATE };
          return { field, ...(await loadSummary(definition.name, field, query)) };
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
            <Table columns={["Record", "Task", "State", "Details"]} stacked>
              {groups.flatMap(({ field, records }) =>
                records.map((record) => (
                  <TaskRow key={`${record.record} ${field}`} record={record} field={field} definition={definition} />
                )),
              )}
            </Table>
          ) : (
            <Empty>No task is held, lapsed or parked.</Empty>
          )
        }
      </Await>
    </Card>
  );
}
