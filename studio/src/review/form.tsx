// The form with which a reviewer decides a field, or answers a request for it.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { display, typed } from "../gateway/json";
import { may, useWho } from "../gateway/session";
import { stateOf } from "../gateway/states";
import type { FieldSpec } from "../gateway/types";
import type { Action } from "../ui/action";
import { Empty, Notice, When, onSubmit } from "../ui/parts";
import { premiseText } from "../ui/values";
import { decide, decline, isAmong, maySpend, nextValues, premisesOf } from "./decision";
import type { Snapshot } from "./snapshot";

const LIFETIMES = { "15 minutes": 900, "1 hour": 3600, "1 day": 86_400, "7 days": 604_800 };

interface Choice {
  label: string;
  done: string;
  /** Absent if the value is typed. */
  value?: unknown;
  primary?: boolean;
}

interface Props {
  snapshot: Snapshot;
  field: string;
  action: Action;
}

function choicesOf(snapshot: Snapshot, field: string, { mode, type }: FieldSpec): Choice[] {
  const value = snapshot.asked?.request.value;
  if (mode === "authority") return [{ label: "Grant", done: "Granted.", value, primary: true }];
  const accept = { label: "Accept", done: "Accepted.", primary: true };
  if (snapshot.asked) return [{ ...accept, value }];
  const values = nextValues(snapshot, field);
  if (type === "boolean")
    return (values ?? [true, false]).map((value) =>
      value ? { ...accept, value } : { label: "Decline", done: "Declined.", value },
    );
  const done = `${field} is set.`;
  return values?.map((value) => ({ label: display(value), done, value })) ?? [{ label: "Write", done, primary: true }];
}

/** Why the request cannot be accepted as it was made. */
function obstacleTo(snapshot: Snapshot, field: string): string | undefined {
  const request = snapshot.asked?.request;
  if (request?.redacted) return "The value that was asked for has been redacted, so it cannot be accepted.";
  const allowed = nextValues(snapshot, field);
  if (!request || !allowed || isAmong(allowed, request.value)) return undefined;
  return allowed.length
    ? `This cannot be accepted: ${field} may now become only ${allowed.map((value) => display(value)).join(", ")}.`
    : `This cannot be accepted: ${field} has reached a final value.`;
}

function grantWarnings({ view, definition }: Snapshot, field: string, to: string): JSX.Element[] {
  const warnings = [];
  const standing = view?.record.fields[field];
  // An expired or lapsed grant is no loss to its holder.
  if (standing && stateOf(standing) === "granted" && !standing.outdated?.length)
    warnings.push(
      <Notice key="unspent" tone="warn">
        <b>This replaces an unspent grant.</b> <bdi>{standing.to}</bdi> holds it, and it expires{" "}
        <When at={standing.grant_expires_at} />.
      </Notice>,
    );
  if (to && !maySpend(to, definition, field))
    warnings.push(
      <Notice key="holder" tone="warn">
        <b>Nobody could spend this grant.</b> <bdi>{to}</bdi> {to.startsWith("role:") ? "is" : "has"} no role that may
        spend {field}.
      </Notice>,
    );
  return warnings;
}

function Lapses({ snapshot, field }: Omit<Props, "action">): JSX.Element | null {
  const causes = [...premisesOf(snapshot, useWho(), field).map(premiseText), ...snapshot.sources.keys()];
  if (!causes.length) return null;
  return (
    <p class="faint">
      The grant lapses if any of these changes: <bdi>{causes.join(", ")}</bdi>.
    </p>
  );
}

export function Decide({ snapshot, field, action }: Props): JSX.Element {
  const who = useWho();
  const { definition, asked } = snapshot;
  const [holder, setHolder] = useState(asked?.request.author ?? "");
  const spec = definition.fields[field];
  if (!spec || !may(who, "write", definition, field)) return <Empty>Your roles do not let you decide this.</Empty>;
  if (spec.mode === "task") return <Empty>A task takes no decision.</Empty>;
  const choices = choicesOf(snapshot, field, spec);
  if (!choices.length) return <Empty>{field} has reached a final value.</Empty>;
  const grants = spec.mode === "authority";
  const isTyped = !asked && choices[0]?.value === undefined;
  const obstacle = obstacleTo(snapshot, field);
  const warnings = grants ? grantWarnings(snapshot, field, holder.trim()) : [];

  const submit = onSubmit(({ choice, text = "", evidence: reason, lifetime }) => {
    const evidence = reason || undefined;
    if (asked && choice === "decline")
      return action.run(() => decline(snapshot, who, asked.request, evidence).then(() => "Declined."));
    const chosen = choices[Number(choice)];
    if (!chosen) return;
    const grant = grants ? { to: holder.trim(), expires_seconds: Number(lifetime) } : {};
    action.run(async () => {
      await decide(snapshot, who, {
        field,
        value: isTyped ? typed(text, spec.type) : chosen.value,
        evidence,
        ...grant,
      });
      return chosen.done;
    });
  });
  return (
    <form class="decide" onSubmit={submit}>
      {/* Enter in a text box presses the first button, and must decide nothing. */}
      <button hidden disabled />
      {isTyped && (
        <label>
          {grants ? "The exact action" : "Value"}
          <textarea name="text" dir="auto" required />
        </label>
      )}
      {grants && (
        <>
          <label>
            For the identity or role
            <input
              required
              placeholder="apikey:NAME or role:NAME"
              value={holder}
              onInput={(event) => setHolder(event.currentTarget.value)}
            />
          </label>
          <label>
            Good for
            <select name="lifetime">
              {Object.entries(LIFETIMES).map(([text, seconds]) => (
                <option key={text} value={seconds}>
                  {text}
                </option>
              ))}
            </select>
          </label>
          <Lapses snapshot={snapshot} field={field} />
        </>
      )}
      <label>
        Evidence{spec.evidence !== "required" && " (optional)"}
        <textarea name="evidence" dir="auto" required={spec.evidence === "required"} />
      </label>
      {obstacle ? <Notice tone="warn">{obstacle}</Notice> : warnings}
      <div class="row">
        {choices.map(({ label, primary }, index) => (
          <button
            key={label}
            name="choice"
            value={index}
            class={primary && !warnings.length ? "primary" : ""}
            disabled={Boolean(action.busy || obstacle)}
          >
            {warnings.length ? `${label} anyway` : label}
          </button>
        ))}
        {asked && (
          <button name="choice" value="decline" formNoValidate disabled={Boolean(action.busy)}>
            Decline
          </button>
        )}
      </div>
    </form>
  );
}
