// Whether a record's chain verifies, and whether a head covers it.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { Refusal, get, isRefusal, recordPath } from "../gateway/api";
import type { Life } from "../gateway/life";
import { useKept, useLoad } from "../gateway/loading";
import { useWho } from "../gateway/session";
import type { Row } from "../gateway/types";
import { Badge, Failure, type Tone } from "../ui/parts";
import { counted } from "../ui/text";
import { type Head, type Proof, canCheck, checkInclusion, parseHead } from "./proof";

/** Verifying reads every row, so a longer chain waits to be asked. */
const ROWS_VERIFIED_UNASKED = 2000;

export function Chain({ life: { record, epoch }, rows }: { life: Life; rows: number }): JSX.Element {
  const [asked, setAsked] = useState(false);
  const unasked = rows <= ROWS_VERIFIED_UNASKED;
  const { data, error } = useLoad(
    `${record} ${epoch} ${asked}`,
    async () => (unasked || asked ? get<{ rows: number }>(`${recordPath(record)}/verify`, { epoch }) : null),
    unasked ? rows : 0,
  );
  if (isRefusal(error, 403))
    return (
      <span title={error.message}>
        <Badge text="Verifying needs read on every field" />
      </span>
    );
  if (error instanceof Refusal && error.code === "CHAIN_BROKEN")
    return (
      <span role="alert">
        <Failure error={error} />
      </span>
    );
  if (error) return <Badge text="Chain not verified" tone="warn" />;
  if (data) return <Badge text={`✓ Chain verifies: ${counted(data.rows, "row")}`} tone="good" />;
  if (data === undefined) return <Badge text="Verifying…" />;
  return <button onClick={() => setAsked(true)}>Verify {counted(rows, "row")}</button>;
}

type Finding = { seq: number } & ({ head: Head; checked: boolean } | { failure: string });

async function prove(row: Row): Promise<Finding> {
  const { record, epoch, seq } = row;
  const proof = await get<Proof>(`${recordPath(record)}/proof`, { epoch, seq });
  try {
    if (proof.row.digest !== row.digest) throw new Error("the proof is for another row");
    const head = parseHead(proof.head);
    if (canCheck()) await checkInclusion(row, proof, head);
    return { seq, head, checked: canCheck() };
  } catch (error) {
    return { seq, failure: (error as Error).message };
  }
}

interface Verdict {
  tone: Tone;
  summary: string;
  more?: ComponentChildren;
}

function Unsigned(): JSX.Element {
  if (useWho().keystone) return <p>Keystone puts its stores' heads into each merge, so that git keeps them.</p>;
  return (
    <p>
      To give it one, run <code>kslate rotate-key kslate-signing</code> in the folder of its keys file, and restart it.
    </p>
  );
}

function Unverified(): JSX.Element {
  return (
    <p>
      The key's name comes from the head itself, and Studio does not have the public key. To verify the signature, save
      the output of <code>kslate prove RECORD SEQ</code> and run{" "}
      <code>kslate verify --proof FILE --public-key kslate-signing/public.key</code>. That folder is beside the keys
      file, or in <code>.git/kslate</code> after <code>kslate setup</code>.
    </p>
  );
}

function verdictOn(finding: Finding): Verdict {
  if ("failure" in finding) return failed(finding.failure);
  const { seq, head, checked } = finding;
  const covered = `${checked ? "Covered" : "The gateway says that this is covered"} by`;
  const size = `head of ${counted(head.size, "row")}`;
  const keys = `${head.keys.length > 1 ? "keys" : "key"} ${head.keys.join(" and ")}`;
  return {
    tone: checked && head.keys.length ? "info" : "plain",
    summary: head.keys.length
      ? `${covered} a ${size} signed by the ${keys} (signature not verified here).`
      : `${covered} an unsigned ${size}: the gateway has no signing key.`,
    more: (
      <>
        <p>
          {checked
            ? `This browser checked the path from row ${seq} to the head's root. The chain ties the earlier rows to that one.`
            : `This browser did not check the path from row ${seq} to the head: it has WebCrypto only over HTTPS or on loopback.`}
        </p>
        {head.keys.length ? <Unverified /> : <Unsigned />}
      </>
    ),
  };
}

function failed(reason: string): Verdict {
  const more = (
    <p>
      Run <code>kslate verify</code>, with <code>--since</code> if you have saved a head.
    </p>
  );
  return { tone: "bad", summary: `The check against the head failed: ${reason}.`, more };
}

function verdictOnError(error: Error): Verdict {
  if (error instanceof Refusal && error.code === "CHAIN_BROKEN") return failed(error.message);
  if (!isRefusal(error, 403)) return { tone: "warn", summary: `No head was checked: ${error.message}` };
  return { tone: "plain", summary: "No head was checked: you may not read the whole record." };
}

/** Asks once, for the row that is last when the record opens, and again only on request. */
export function Coverage({ last }: { last: Row }): JSX.Element {
  const [row, setRow] = useState(last);
  const loaded = useLoad(row.digest, () => prove(row));
  const { data, error } = useKept(loaded);
  const waiting: Verdict = { tone: "plain", summary: "Looking for a head that covers this record…" };
  const { tone, summary, more } = error ? verdictOnError(error) : data ? verdictOn(data) : waiting;
  const newer = data ? last.seq - data.seq : 0;
  return (
    <section class={`coverage ${tone}`} aria-label="Head" role={tone === "bad" ? "alert" : undefined}>
      {more ? (
        <details>
          <summary>{summary}</summary>
          {more}
        </details>
      ) : (
        <p>{summary}</p>
      )}
      {newer > 0 && (
        <button class="fold" disabled={row.seq !== data?.seq} onClick={() => setRow(last)}>
          Check {counted(newer, "row")} written since
        </button>
      )}
    </section>
  );
}
