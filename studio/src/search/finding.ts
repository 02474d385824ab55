// Finding records by id or title, across classes.

import { useEffect, useState } from "preact/hooks";
import { classPath, get, idOf } from "../gateway/api";
import { may, useWho } from "../gateway/session";
import type { Class, Identity, Shown } from "../gateway/types";
import { titleField } from "../tasks/tasks";

/** Waits out a burst of typing. */
const TYPING_MS = 150;
/** A browser has six connections to a host. */
const AT_ONCE = 3;
const MOST_PER_CLASS = 20;
const MOST_IN_ONE_CLASS = 200;

/** What a search asks for. `CLASS/TEXT` keeps to one class. */
export interface Wanted {
  text: string;
  classes: string[];
}

export function wantedBy(typed: string, classes: string[]): Wanted {
  const [, className = "", text = ""] = /^([^/]+)\/(.*)$/s.exec(typed) ?? [];
  return classes.includes(className) ? { text, classes: [className] } : { text: typed, classes };
}

export interface Found {
  /** The exact id first, then ids that begin with the text, then the rest. */
  records: Shown[];
  /** Classes with more matches than are listed. */
  crowded: string[];
  failures: { className: string; error: Error }[];
  /** Classes that are still being looked through. */
  waiting: string[];
  pages: number;
}

interface Shape {
  /** Only what a result shows, since a record can be large. */
  fields: string;
  title?: string;
}

function shapeOf(who: Identity, definition: Class): Shape {
  const readable = Object.keys(definition.fields).filter((name) => may(who, "read", definition, name));
  const title = readable.find((name) => name === titleField({ definition }));
  const shown = readable.filter((name) => [title, "title"].includes(name) || definition.fields[name]?.mode === "task");
  return { fields: (shown.length ? shown : readable.slice(0, 1)).join(), title };
}

async function forEach(names: string[], visit: (name: string) => Promise<void>): Promise<void> {
  const rest = [...names];
  const work = async () => {
    for (let name = rest.shift(); name; name = rest.shift()) await visit(name);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}

class Search {
  private readonly records = new Map<string, Map<string, Shown>>();
  private readonly crowded: string[] = [];
  private readonly failures: Found["failures"] = [];
  private readonly waiting: Set<string>;
  private pages = 0;

  constructor(
    private readonly wanted: Wanted,
    private readonly shapeIn: (className: string) => Promise<Shape>,
    private readonly signal: AbortSignal,
    private readonly show: (found: Found) => void,
  ) {
    this.waiting = new Set(wanted.classes);
  }

  /** Ids are indexed, so every class is asked for those before any is looked through. */
  async run(): Promise<void> {
    const { text, classes } = this.wanted;
    if (text) await forEach(classes, (name) => this.collect(name, { id: { prefix: text } }));
    await forEach([...this.waiting], async (name) => {
      await this.collect(name, text ? { id_or_title: { contains: text } } : {});
      // The gateway's `id_or_title` knows only a field named `title`.
      const title = text && this.waiting.has(name) && (await this.shapeIn(name)).title;
      if (title && title !== "title") await this.collect(name, { [title]: { contains: text } });
      this.waiting.delete(name);
      this.report();
    });
  }

  private async collect(className: string, where: object): Promise<void> {
    const limit = this.wanted.classes.length > 1 ? MOST_PER_CLASS : MOST_IN_ONE_CLASS;
    const records = this.records.get(className) ?? new Map<string, Shown>();
    this.records.set(className, records);
    let cursor: string | undefined;
    try {
      const { fields } = await this.shapeIn(className);
      // One more than is listed tells whether there are more.
      const query = { where: JSON.stringify(where), fields, limit: limit + 1 };
      do {
        const page = await get<{ records: Shown[]; next?: string }>(
          `/v1/records/${className}`,
          { ...query, cursor },
          this.signal,
        );
        this.pages++;
        cursor = page.next;
        for (const record of page.records.filter(({ record }) => !records.has(record))) {
          if (records.size < limit) records.set(record.record, record);
          else if (this.waiting.delete(className)) this.crowded.push(className);
        }
        this.report();
      } while (cursor && this.waiting.has(className));
    } catch (error) {
      this.failures.push({ className, error: error as Error });
      this.waiting.delete(className);
      this.report();
    }
  }

  private report(): void {
    if (this.signal.aborted) return;
    const { text, classes } = this.wanted;
    const rank = ({ record }: Shown) => {
      const id = idOf(record);
      return id === text ? 0 : id.startsWith(text) ? 1 : 2;
    };
    this.show({
      records: classes
        .flatMap((name) => [...(this.records.get(name)?.values() ?? [])])
        .sort((a, b) => rank(a) - rank(b)),
      crowded: [...this.crowded],
      failures: [...this.failures],
      waiting: [...this.waiting],
      pages: this.pages,
    });
  }
}

/** What has been found so far. Other text, or another `attempt`, cancels the search and starts a new one. */
export function useFound(wanted: Wanted, attempt: number): Found {
  const who = useWho();
  const key = JSON.stringify([wanted, attempt]);
  const [shapes] = useState(() => new Map<string, Shape>());
  const [state, setState] = useState<{ key: string; found: Found }>();
  useEffect(() => {
    const stop = new AbortController();
    const [asked] = JSON.parse(key) as [Wanted];
    const shapeIn = async (name: string) => {
      if (!shapes.has(name)) shapes.set(name, shapeOf(who, await get<Class>(classPath(name), {}, stop.signal)));
      return shapes.get(name) as Shape;
    };
    const search = new Search(asked, shapeIn, stop.signal, (found) => setState({ key, found }));
    const timer = setTimeout(() => void search.run(), TYPING_MS);
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [key, who, shapes]);
  return state?.key === key
    ? state.found
    : { records: [], crowded: [], failures: [], waiting: wanted.classes, pages: 0 };
}
