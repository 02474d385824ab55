import { get } from "../gateway/api";

/** A page looks at up to 10,000 records. */
const MOST_PAGES = 20;

export interface Total {
  count: number;
  /** The class is too large to count to its end. */
  atLeast: boolean;
}

/** How many of a class's records pass the filter. */
export async function totalOf(className: string, where: string | undefined, signal: AbortSignal): Promise<Total> {
  let count = 0;
  let cursor: string | undefined;
  let pages = MOST_PAGES;
  do {
    const page = await get<{ total: number; next?: string }>(`/v1/counts/${className}`, { where, cursor }, signal);
    count += page.total;
    cursor = page.next;
  } while (cursor && --pages > 0);
  return { count, atLeast: Boolean(cursor) };
}
