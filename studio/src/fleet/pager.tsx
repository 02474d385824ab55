// Paging both ways over cursors that only lead forward. The address has the way back.

import type { JSX } from "preact";
import { type Route, withQuery } from "../ui/route";

/** Keeps an address short. Further back than this, there is only the first page. */
const REMEMBERED_PAGES = 30;

/** `skip` counts the items before the page. `back` lists the earlier pages, each as SKIP:CURSOR. */
export const FIRST_PAGE = { cursor: null, skip: null, back: null };

export function Pager({
  query,
  shown,
  next,
}: {
  query: Route["query"];
  shown: number;
  next?: string;
}): JSX.Element | null {
  const { cursor = "" } = query;
  if (!cursor && !next) return null;
  const skip = Number(query.skip) || 0;
  const back = query.back?.split(" ") ?? [];
  const [, earlierSkip, earlierCursor] = /^(\d+):(.*)$/.exec(back.at(-1) ?? "") ?? [];
  const onward = [...back, `${skip}:${cursor}`].slice(-REMEMBERED_PAGES).join(" ");
  return (
    <footer class="links">
      {shown > 0 && (
        <span class="faint">
          {(skip + 1).toLocaleString()}–{(skip + shown).toLocaleString()}
        </span>
      )}
      {cursor && <a href={withQuery(FIRST_PAGE)}>First page</a>}
      {earlierSkip && (
        <a
          href={withQuery({
            cursor: earlierCursor,
            skip: Number(earlierSkip) || null,
            back: back.slice(0, -1).join(" "),
          })}
        >
          Previous page
        </a>
      )}
      {next && <a href={withQuery({ cursor: next, skip: skip + shown, back: onward })}>Next page</a>}
    </footer>
  );
}
