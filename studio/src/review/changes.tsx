// What changed between the opening of a review and its refusal.

import type { JSX } from "preact";
import { useLoad } from "../gateway/loading";
import { stateOf } from "../gateway/states";
import { Await, Badge } from "../ui/parts";
import { Byline, Value, ValueSince } from "../ui/values";
import { type Difference, type Snapshot, addressOf, differences, takeSnapshot } from "./snapshot";

function Changed({ record, field, before, after }: Difference): JSX.Element {
  const name = (
    <>
      <bdi>{record}</bdi> <b>{field}</b>
    </>
  );
  if (!after) return <li>{name} is gone, or no longer cited</li>;
  return (
    <li>
      <div>
        {name} v{before?.version ?? 0} → v{after.version} {after.state && <Badge text={stateOf(after)} />}
      </div>
      <ValueSince before={before} after={after} />
      {after.author && <Byline of={after} />}
      {after.entries
        ?.filter(({ version }) => version > (before?.version ?? 0))
        .map((entry) => (
          <div key={entry.version}>
            <Value of={entry} />
            <Byline of={entry} />
          </div>
        ))}
    </li>
  );
}

function Since({ seen, now }: { seen: Snapshot; now: Snapshot }): JSX.Element {
  const changed = differences(seen, now);
  return (
    <>
      {now.asked?.answer ? (
        <li>
          <div>
            The request is <Badge text={now.asked.state} />
          </div>
          <Byline of={now.asked.answer} />
        </li>
      ) : (
        !changed.length && <li>No field that you may read has changed.</li>
      )}
      {changed.map((difference) => (
        <Changed key={`${difference.record} ${difference.field}`} {...difference} />
      ))}
    </>
  );
}

export function Changes({ seen }: { seen: Snapshot }): JSX.Element {
  const loaded = useLoad(seen.name, () => takeSnapshot(addressOf(seen)));
  return (
    <Await loaded={loaded}>
      {(now) => (
        <ul class="changes" aria-label="What changed">
          {"ended" in now ? <li>The record has expired or been deleted.</li> : <Since seen={seen} now={now} />}
        </ul>
      )}
    </Await>
  );
}
