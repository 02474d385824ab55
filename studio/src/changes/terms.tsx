// What a change's agent is told, and where its work goes.

import type { JSX } from "preact";
import { display } from "../gateway/json";
import { Badge, Card, Empty } from "../ui/parts";
import type { Change } from "./change";
import { Commit, PartLink } from "./parts";

export function Terms({ change }: { change: Change }): JSX.Element {
  const terms = {
    Goal: (
      <>
        <PartLink of={change} record={`goals/${change.goal}`} /> <Badge text={change.goalState} />
        <div class="prose" dir="auto">
          {change.purpose}
        </div>
      </>
    ),
    // Never folded, since an approval covers every word.
    Instructions: (
      <div class="prose" dir="auto">
        {change.instructions || <span class="faint">(redacted)</span>}
      </div>
    ),
    Remote: <code>{change.remote}</code>,
    Branch: <code>{change.branch}</code>,
    Target: <code>{change.target}</code>,
    Commit: change.commit ? <code>{change.commit}</code> : <Commit id="" />,
  };
  return (
    <Card title="Directive">
      <dl class="change-terms">
        {Object.entries(terms).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}

export function ContextPack({ change }: { change: Change }): JSX.Element | null {
  if (!change.context) return null;
  const { digest, record, items } = change.context;
  return (
    <Card title="Context pack" aside={record && <PartLink of={change} record={record} />}>
      <ul class="change-items">
        <li>
          <code>{digest}</code>
        </li>
        {items?.map((item, index) => (
          <li key={`${digest} ${index}`}>
            <details>
              <summary>
                <code>{item.file ?? item.record}</code> <bdi>{item.reason}</bdi>
              </summary>
              <pre class="printed code" tabIndex={0}>
                {item.text ?? display(item.values, 2)}
              </pre>
            </details>
          </li>
        ))}
      </ul>
      {!items && <Empty>The pack's content is gone.</Empty>}
    </Card>
  );
}
