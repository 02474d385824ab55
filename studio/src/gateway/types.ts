// The API's answers, as far as Studio reads them.

export interface Identity {
  identity: string;
  identity_strength: string;
  /** Served by `keystone studio`. */
  keystone?: boolean;
  /** Where `keystone studio` was told to land changes. */
  forge?: Forge;
}

export interface FieldSpec {
  mode: "versioned" | "soft" | "append" | "task" | "authority";
  type?: string;
  enum?: unknown[];
  evidence?: string;
  premises?: string;
  basis?: string;
  depends_on?: string[];
}

export interface Class {
  name: string;
  description?: string;
  fields: Record<string, FieldSpec>;
  roles: Record<
    string,
    {
      identities: string[];
      read: string[];
      write: string[];
      request?: string[];
      claim?: string[];
      control?: string[];
      spend?: string[];
      stop?: boolean;
    }
  >;
}

export interface Premise {
  record?: string;
  field: string;
  version: number;
  kind?: string;
  epoch?: string;
  inferred?: boolean;
}

export interface Moved {
  record?: string;
  field?: string;
  kind?: string;
  declared_version?: number;
  current_version?: number;
  current_digest?: string | null;
  author?: string;
}

export interface Forge {
  kind: "git" | "github";
  repository?: string;
  method?: string;
  pull?: number;
  bypass_rules?: boolean;
}

export interface Citation {
  record: string;
  digest: string;
  store?: string;
}

export interface Written {
  value?: unknown;
  evidence?: string;
  invocation?: unknown;
  redacted?: boolean;
  author?: string;
  identity_strength?: string;
  at?: string;
  cites?: Citation[];
}

export interface Field extends Written {
  /** Of the row that wrote it. */
  digest?: string;
  mode: FieldSpec["mode"];
  version: number;
  entries?: (Written & { version: number })[];
  /** There are entries older than those. */
  truncated?: boolean;
  outdated?: Moved[];
  state?: string;
  owner?: string | null;
  instance?: string;
  attempts?: number;
  /** A need has no state if the user may not read its task. */
  blocked_by?: { record: string; state?: string }[];
  missing?: string[];
  available_at?: string;
  error?: string;
  lease_expires_at?: string;
  to?: string;
  grant_expires_at?: string;
}

export interface Shown {
  record: string;
  record_version: number;
  epoch: string;
  digest: string;
  created_at: string;
  fields: Record<string, Field>;
}

export interface Row extends Written {
  record: string;
  epoch: string;
  seq: number;
  digest: string;
  at: string;
  author: string;
  op: string;
  field?: string;
  role?: string;
  outcome: string;
  version?: number;
  record_version?: number;
  expected_version?: number;
  current_version?: number;
  based_on?: Premise[];
  moved?: Moved[];
  reason?: string;
  retry_at?: string;
  owner?: string | null;
  instance?: string;
  lease_expires_at?: string;
  took_over_from?: string;
  done?: boolean;
  failed?: boolean;
  unseen?: string[];
  reopens?: string[];
  to?: string;
  grant_expires_at?: string;
  /** The seq of the request that it answers. */
  answers?: number;
  /** The seq of the row that a redaction erases. */
  target?: number;
  cited_seqs?: number[];
  txn?: string;
}

export interface Rows {
  rows: Row[];
  next?: string;
}

export interface Source {
  record: string;
  state: "current" | "stale" | "missing" | "hidden";
}

export interface View {
  record: Shown;
  sources: Source[];
  basis: Citation[];
  elsewhere?: Citation[];
  checkpoints?: Row[];
  truncated?: boolean;
}

export interface Link extends Written {
  record: string;
  epoch: string;
  field: string;
  version: number;
  depth: number;
  parent?: number;
}
