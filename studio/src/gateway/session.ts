import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Class, Identity } from "./types";

export const Who = createContext<Identity>({ identity: "", identity_strength: "" });

export function useWho(): Identity {
  return useContext(Who);
}

function fits(pattern: string, identity: string): boolean {
  const segments = (name: string) => name.replace(":", "/").split("/");
  const [wanted, given] = [segments(pattern), segments(identity)];
  return (
    wanted.length === given.length && wanted.every((segment, index) => segment === "*" || segment === given[index])
  );
}

function rolesOf(who: Identity, definition: Class): Class["roles"][string][] {
  return Object.values(definition.roles).filter((role) =>
    role.identities.some((pattern) => fits(pattern, who.identity)),
  );
}

/** Only decides what to offer. The gateway decides what is allowed. */
export function may(
  who: Identity,
  action: "read" | "write" | "claim" | "control" | "request" | "spend",
  definition: Class,
  field: string,
): boolean {
  if (who.keystone) return action === "read";
  return rolesOf(who, definition).some((role) => role[action]?.some((name) => name === "*" || name === field));
}

export function mayStop(who: Identity, definition: Class): boolean {
  return !who.keystone && rolesOf(who, definition).some((role) => role.stop);
}
