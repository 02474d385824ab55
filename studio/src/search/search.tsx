// The search box of the top bar, and its results at #/search?q=TEXT.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Unreachable } from "../gateway/api";
import { display } from "../gateway/json";
import type { Shown } from "../gateway/types";
import { Badge, Card, Empty, Failure, Heading, Notice, When } from "../ui/parts";
import { type Route, currentRoute, href, recordHref } from "../ui/route";
import { counted } from "../ui/text";
import { type Found, useFound, wantedBy } from "./finding";
import "./search.css";

const BOX = "search-box";

const hitLinks = () => [...document.querySelectorAll<HTMLElement>(".hits a")];

function textOf({ parts, query }: Route): string {
  return parts[0] === "search" ? (query.q ?? "") : "";
}

/** One search is one step of the history, however many keys it took. */
function search(q: string): void {
  const address = href(["search"], { q });
  if (currentRoute().parts[0] === "search") history.replaceState(history.state, "", address);
  else history.pushState(null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function SearchBox({ route }: { route: Route }): JSX.Element {
  const box = useRef<HTMLInputElement>(null);
  // The address is read again, since `route` can be a key behind the typing.
  useLayoutEffect(() => {
    const text = textOf(currentRoute());
    if (box.current && box.current.value !== text) box.current.value = text;
  }, [route]);
  useLayoutEffect(() => {
    const onSlash = (event: KeyboardEvent) => {
      const isTyping = (event.target as Element).closest("input, textarea, select, dialog");
      if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping) return;
      event.preventDefault();
      box.current?.focus();
      box.current?.select();
    };
    addEventListener("keydown", onSlash);
    return () => removeEventListener("keydown", onSlash);
  }, []);
  const toResults = (event: KeyboardEvent) => {
    if (!["Enter", "ArrowDown"].includes(event.key) || event.isComposing || !textOf(currentRoute())) return;
    event.preventDefault();
    // If there is no result yet, the first takes the focus from `main` when it comes.
    (hitLinks()[0] ?? document.querySelector("main"))?.focus();
  };
  return (
    <div class="search" role="search">
      <input
        ref={box}
        id={BOX}
        type="search"
        aria-label="Search"
        aria-keyshortcuts="/"
        placeholder="Find an id or title ( / )"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        onInput={(event) => search(event.currentTarget.value)}
        onKeyDown={toResults}
      />
    </div>
  );
}

function Hit({ record: { record, epoch, fields, created_at } }: { record: Shown }): JSX.Element {
  const title = fields.title ?? Object.values(fields).find(({ value }) => typeof value === "string");
  return (
    <li>
      <a href={recordHref("record", record, { epoch })}>
        <bdi class="hit-name">{record}</bdi> <bdi class="hit-title">{display(title?.value)}</bdi>{" "}
        {Object.entries(fields).map(
          ([name, { mode, state }]) => mode === "task" && state && <Badge key={name} text={state} />,
        )}{" "}
        <span class="faint">
          <When at={created_at} />
        </span>
      </a>
    </li>
  );
}

function moveFocus(event: KeyboardEvent): void {
  const links = hitLinks();
  const at = links.indexOf(event.target as HTMLElement);
  const box = document.getElementById(BOX);
  const target = { ArrowDown: links[at + 1], ArrowUp: links[at - 1] ?? box, Escape: box }[event.key];
  if (!target) return;
  event.preventDefault();
  target.focus();
}

function Progress({ found: { records, crowded, failures, waiting, pages } }: { found: Found }): JSX.Element {
  const place = waiting.length > 2 ? `${waiting.length} classes` : waiting.join(" and ");
  return (
    <span class="faint" role="status">
      {waiting.length
        ? `${records.length} so far. Looking through ${place}${pages ? `, ${counted(pages, "page")} read` : ""}…`
        : `${crowded.length ? "The first " : ""}${counted(records.length, "record")}${failures.length ? " so far" : ""}`}
    </span>
  );
}

function Results({ typed, classes }: { typed: string; classes: string[] }): JSX.Element {
  const [attempt, setAttempt] = useState(0);
  const wanted = wantedBy(typed, classes);
  const found = useFound(wanted, attempt);
  const { records, crowded, failures, waiting } = found;
  // Until the person moves it, the focus follows the best result.
  const followed = useRef<Element>();
  const best = records[0]?.record;
  useLayoutEffect(() => {
    const focused = document.activeElement;
    if (!best || !(focused === followed.current || focused?.matches("main"))) return;
    const [first] = hitLinks();
    followed.current = first;
    first?.focus({ preventScroll: true });
  }, [best]);
  return (
    <Card title="Results" aside={<Progress found={found} />}>
      {[...Map.groupBy(failures, ({ error }) => error.message)].map(([message, alike]) => (
        <Notice key={message} tone="bad">
          <b>Not searched: {alike.map(({ className }) => className).join(", ")}.</b>{" "}
          {alike[0]?.error instanceof Unreachable && "Disconnected. "}
          <Failure error={alike[0]?.error as Error} />{" "}
          <button onClick={() => setAttempt(attempt + 1)}>Try again</button>
        </Notice>
      ))}
      <ul class="hits" onKeyDown={moveFocus}>
        {records.map((record) => (
          <Hit key={record.record} record={record} />
        ))}
      </ul>
      {!records.length && waiting.length > 0 && <p class="loading">Loading…</p>}
      {!records.length && !waiting.length && !failures.length && (
        <Empty>
          No id or title has “<bdi>{wanted.text}</bdi>” in it. Try fewer words, or filter by another field in{" "}
          <a href={href(["fleet", ...wanted.classes.slice(0, 1)])}>Fleet</a>.
        </Empty>
      )}
      {crowded.length > 0 && (
        <footer class="links">
          {wanted.classes.length > 1
            ? crowded.map((name) => (
                <a key={name} href={href(["search"], { q: `${name}/${wanted.text}` })}>
                  More in {name}
                </a>
              ))
            : "More records match. Type more to narrow them down."}
        </footer>
      )}
    </Card>
  );
}

export function SearchScreen({ route, classes }: { route: Route; classes: string[] }): JSX.Element {
  const typed = textOf(route).trim();
  return (
    <>
      <Heading title="Search" above="Records by id or title" />
      {typed ? (
        <Results typed={typed} classes={classes} />
      ) : (
        <Empty>Type part of an id or a title in the box above. CLASS/ID keeps to one class.</Empty>
      )}
    </>
  );
}
