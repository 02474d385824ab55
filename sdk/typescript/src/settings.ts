// Where the gateway is, how to prove who is calling, and how long to keep trying.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";

const DEFAULT_SERVER = "http://127.0.0.1:8080";

export interface ClientOptions {
  /** The gateway's URL. The default is KSLATE_SERVER. */
  server?: string;
  /** The token. The default is KSLATE_APIKEY. */
  apikey?: string;
  /** A file that holds the token, and is read again for each request. The default is KSLATE_TOKEN_FILE. */
  token_file?: string;
  /** Seconds for each attempt, on top of any `wait_seconds`. The default is 30. */
  timeout?: number;
  /** Further attempts after a failure that may pass. The default is 6. */
  retries?: number;
  /** Replaces the global `fetch`, as for a proxy or a client certificate. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export class Settings {
  readonly server: string;
  readonly timeout: number;
  readonly retries: number;
  readonly fetch: ClientOptions["fetch"];
  readonly #file: string | undefined;
  #token: string;

  constructor({ server, apikey, token_file, timeout = 30, retries = 6, fetch }: ClientOptions) {
    this.server = (server || process.env.KSLATE_SERVER || DEFAULT_SERVER).replace(/\/+$/, "");
    if (!/^https?:\/\//.test(this.server) || !URL.canParse(this.server)) {
      throw new TypeError(`the server must be an http:// or https:// URL, not "${this.server}"`);
    }
    if (apikey !== undefined && token_file !== undefined) throw new TypeError("give apikey or token_file, not both");
    if (!(timeout > 0)) throw new RangeError("timeout must be positive");
    if (!(retries >= 0)) throw new RangeError("retries must not be negative");
    this.timeout = timeout;
    this.retries = retries;
    this.fetch = fetch;
    const file = apikey === undefined ? (token_file ?? process.env.KSLATE_TOKEN_FILE) : undefined;
    this.#file = file ? resolve(file) : undefined;
    this.#token = (this.#file ? readFileSync(this.#file, "utf8") : (apikey ?? process.env.KSLATE_APIKEY ?? "")).trim();
  }

  /** Reads the token file anew. */
  token(): string {
    try {
      if (this.#file) this.#token = readFileSync(this.#file, "utf8").trim() || this.#token;
    } catch {
      // While the file is missing in mid-rotation, the last token stands.
    }
    return this.#token;
  }

  /** Whether both present the same credential to the same gateway. With no token, `fetch` holds the credential. */
  isSameCaller(other: Settings): boolean {
    if (other === this) return true;
    const token = this.token();
    return this.server === other.server && token === other.token() && (token !== "" || this.fetch === other.fetch);
  }
}
