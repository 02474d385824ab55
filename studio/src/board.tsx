import type { JSX } from "preact";
import type { Route } from "./route";

export function Board(_: { classes: string[]; route: Route }): JSX.Element | null {
  return null;
}
