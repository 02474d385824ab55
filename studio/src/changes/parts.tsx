// The pieces that the cards of a change share.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { RecordLink } from "../ui/parts";
import { type Change, type Output, shortCommit } from "./change";

/** A terminal's colours and cursor movements. */
// eslint-disable-next-line no-control-regex
const ESCAPES = /\x1b\[[0-9;?]*[A-Za-z]/g;
const NEAR_END_PX = 24;

export function Commit({ id }: { id: string }): JSX.Element {
  return id ? <code title={id}>{shortCommit(id)}</code> : <>no commit</>;
}

/** A link to one of the change's records. */
export function PartLink({ of, record }: { of: Change; record: string }): JSX.Element {
  return <RecordLink record={record} epoch={of.epochs[record]} short />;
}

/** What a program printed. It keeps its end in view, unless the reader has scrolled away from there. */
export function Printed({ of }: { of: Output }): JSX.Element {
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [of.output]);
  const onScroll = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }: { currentTarget: HTMLElement }) => {
    follows.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
  };
  if (!of.output) return <p class="faint">No output.</p>;
  return (
    <>
      {of.output_truncated && <p class="faint">Only the end is kept.</p>}
      <pre class="printed code" ref={box} tabIndex={0} onScroll={onScroll}>
        {of.output.replace(ESCAPES, "")}
      </pre>
    </>
  );
}
