import type { JSX } from "preact";
import type { Class, Shown } from "./types";

export function RevokeGrant(_: {
  record: Shown;
  field: string;
  definition: Class;
  done: () => void;
}): JSX.Element | null {
  return null;
}
