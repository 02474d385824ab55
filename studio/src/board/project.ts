// The classes that `kslate setup` gives the coding agents of a repository.

import { idOf } from "../gateway/api";
import type { Class } from "../gateway/types";

/** What `kslate task add` gives a task. One with no priority would go last. */
export const USUAL_PRIORITY = "2";

export interface Project {
  agents: Class;
  files: Class;
}

export function projectOf(definitions: Class[]): Project | undefined {
  const [tasks, agents, files] = ["tasks", "agents", "files"].map((name) => definitions.find((it) => it.name === name));
  const fits =
    tasks?.fields.work?.mode === "task" &&
    agents?.fields.presence?.mode === "task" &&
    agents.fields.inbox?.mode === "append" &&
    files?.fields.hold?.mode === "task" &&
    files.fields.refusals?.mode === "append";
  return fits ? { agents, files } : undefined;
}

/** A file's id is its path, with `:` for `/` and three characters escaped, and then `@` and its work tree's digest. */
export function filePath(record: string): string {
  return idOf(record)
    .replace(/@[0-9a-f]{8}$/, "")
    .replaceAll(":", "/")
    .replace(/%(3A|25|40)/g, decodeURIComponent);
}
