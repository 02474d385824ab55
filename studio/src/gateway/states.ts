import type { Field } from "./types";

/** The state of a task or a grant at a moment. No row marks a grant's expiry, so the gateway goes on saying `granted`. */
export function stateOf({ state = "", grant_expires_at = "" }: Field, moment = Date.now()): string {
  return state === "granted" && Date.parse(grant_expires_at) <= moment ? "expired" : state;
}
