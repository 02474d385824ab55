export { Client } from "./client.js";
export * from "./errors.js";
export { parseJson, stringifyJson } from "./json.js";
export { noPremises } from "./read-log.js";
export type { ClientOptions } from "./settings.js";
export type * from "./types.js";
