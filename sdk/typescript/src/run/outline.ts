// What the decide loop needs to know about a class, and cannot see in a record.

import type { Client } from "../client.js";
import type { ClassSpec, Field } from "../types.js";

const SECONDS: Record<string, number> = { us: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600 };

interface FieldSpec {
  mode?: string;
  infer?: boolean;
  basis?: string;
  lease?: string;
  backoff?: { most?: string };
  depends_on?: string[];
  reopen_on?: string[];
}

interface RoleSpec {
  identities: string[];
  read?: string[];
}

export class Outline {
  readonly #fields: Map<string, FieldSpec>;
  #identity: string | undefined;

  private constructor(
    private readonly client: Client,
    private readonly spec: ClassSpec,
  ) {
    this.#fields = new Map(Object.entries(spec.fields));
  }

  static async of(client: Client, cls: string, signal?: AbortSignal): Promise<Outline> {
    return new Outline(client, await client.getClass(cls, { signal }));
  }

  /** Empty for an unknown field, which is left for the gateway to refuse. */
  field(name: string): FieldSpec {
    return this.#fields.get(name) ?? {};
  }

  needsBasis(): boolean {
    return [...this.#fields.values()].some((field) => field.basis === "required");
  }

  requireTask(name: string): void {
    if (this.field(name).mode !== "task") throw new TypeError(`${this.spec.name} has no task named "${name}"`);
  }

  leaseSeconds(task: string): number {
    return secondsIn(this.field(task).lease);
  }

  /** 0 if the task has no backoff. */
  longestBackoffSeconds(task: string): number {
    return secondsIn(this.field(task).backoff?.most);
  }

  /** What the caller would read in a record that nobody has written. */
  async unwrittenFields(signal?: AbortSignal): Promise<Record<string, Field>> {
    const identity = (this.#identity ??= (await this.client.whoami({ signal })).identity);
    const readable = (Object.values(this.spec.roles) as unknown as RoleSpec[])
      .filter((role) => role.identities.some((pattern) => fits(pattern, identity)))
      .flatMap((role) => role.read ?? []);
    const free = { state: "free", attempts: 0, owner: null };
    return Object.fromEntries(
      [...this.#fields]
        .filter(([name]) => readable.includes(name) || readable.includes("*"))
        .map(([name, { mode = "versioned" }]) => [name, { mode, version: 0, ...(mode === "task" && free) }]),
    );
  }
}

function secondsIn(duration = ""): number {
  const parts = [...duration.matchAll(/([\d.]+)([a-z]+)/g)];
  return parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (SECONDS[unit] ?? 0), 0);
}

function fits(pattern: string, identity: string): boolean {
  const partsOf = (name: string) => name.replace(":", "/").split("/");
  const [wanted, actual] = [partsOf(pattern), partsOf(identity)];
  return wanted.length === actual.length && wanted.every((part, index) => part === "*" || part === actual[index]);
}
