// A record's fields with what can be done to them, and a slider through their past.

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { classOf, classPath, get, getIfShown, recordPath } from "../gateway/api";
import { positive } from "../gateway/life";
import { useKept, useLoad } from "../gateway/loading";
import type { Class, Field, Row, Shown } from "../gateway/types";
import { inOrder, isWrite } from "../gateway/versions";
import { TaskActions } from "../tasks/actions";
import { Await, Card, Notice } from "../ui/parts";
import { withQuery } from "../ui/route";
import { Fields } from "./fields";
import { RevokeGrant } from "./revoke";

function Slider({
  stops,
  chosen,
  choose,
}: {
  stops: number[];
  chosen: number;
  choose: (version: number) => void;
}): JSX.Element {
  const [dragged, setDragged] = useState<number | null>(null);
  const stopOf = (input: HTMLInputElement) => stops[input.valueAsNumber] ?? chosen;
  const shown = dragged ?? chosen;
  const text = `version ${shown}${shown === stops.at(-1) ? " (now)" : ""}`;
  return (
    <label class="row faint">
      <input
        type="range"
        aria-label="Record version"
        aria-valuetext={text}
        max={stops.length - 1}
        value={stops.indexOf(shown)}
        onInput={(event) => setDragged(stopOf(event.currentTarget))}
        onChange={(event) => {
          choose(stopOf(event.currentTarget));
          setTimeout(() => setDragged(null));
        }}
      />
      <span class="stop">{text}</span>
    </label>
  );
}

/** The slider stops at the versions that `rows` made, at the chosen one and at the newest. */
export function FieldVersions({ record, rows, at }: { record: Shown; rows: Row[]; at?: string }): JSX.Element {
  const className = classOf(record.record);
  const { data: definition } = useLoad(className, () => getIfShown<Class>(classPath(className)));
  const newest = record.record_version;
  const asked = positive(at);
  const chosen = asked && asked <= newest ? asked : null;
  const past = useKept(
    useLoad(`${record.epoch} ${chosen}`, async () =>
      chosen ? get<Shown>(recordPath(record.record), { at: chosen }) : null,
    ),
  );
  const made = rows.filter(isWrite).map((row) => row.record_version);
  const stops = inOrder([...made.filter((version) => version < newest), chosen ?? newest, newest]);
  const body = useRef<HTMLDivElement>(null);
  const choose = (version: number) => {
    // An earlier version is often shorter, and a page that shrank would move the slider from under the pointer.
    const { top = 0, height = 0 } = body.current?.getBoundingClientRect() ?? {};
    body.current?.style.setProperty("min-height", `${Math.min(height, innerHeight - top)}px`);
    location.replace(withQuery({ epoch: record.epoch, at: version === newest ? null : version }));
  };
  const actions = (name: string, { mode }: Field) => {
    const Actions = mode === "task" ? TaskActions : mode === "authority" && RevokeGrant;
    return Actions && definition && <Actions record={record} field={name} definition={definition} />;
  };
  const back = <a href={withQuery({ at: null })}>Back to now</a>;
  const then = chosen && past.data;
  return (
    <Card title="Fields" aside={<Slider stops={stops} chosen={chosen ?? newest} choose={choose} />}>
      <div class="versions" ref={body}>
        {at && !chosen && (
          <Notice tone="warn">
            This record has no version “{at}”: its versions are whole numbers from 1 to {newest}. It is shown as it
            stands now.
          </Notice>
        )}
        {then && (
          <Notice tone="info">
            This is the record as it stood at version {then.record_version}. {back}
          </Notice>
        )}
        {chosen && past.error ? (
          <>
            <Await loaded={{ ...past, data: null }}>{() => null}</Await>
            <footer>{back}</footer>
          </>
        ) : (
          <Fields record={then || record} isPast={Boolean(then)} actions={chosen ? undefined : actions} />
        )}
      </div>
    </Card>
  );
}
