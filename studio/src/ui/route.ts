// Every view is a URL fragment: #/SCREEN/PART/…?query.

import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { type Query, queryText } from "../gateway/api";

export interface Route {
  parts: string[];
  query: Record<string, string | undefined>;
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function currentRoute(): Route {
  const [path = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return {
    parts: path.split("/").filter(Boolean).map(decoded),
    query: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

export function href(parts: string[], query: Query = {}): string {
  return `#/${parts.map(encodeURIComponent).join("/")}${queryText(query)}`;
}

export function recordHref(screen: string, record: string, query: Query = {}): string {
  return href([screen, ...record.split("/")], query);
}

/** The current view with some of its query changed. */
export function withQuery(changes: Query): string {
  const { parts, query } = currentRoute();
  return href(parts, { ...query, ...changes });
}

/** Adds the life that is shown to an address that names none, so that a copy of the address opens the same one. */
export function useEpochInAddress(record: string, asked: { epoch?: string }, epoch?: string): void {
  useLayoutEffect(() => {
    if (epoch && !asked.epoch && currentRoute().parts.slice(1).join("/") === record)
      history.replaceState(history.state, "", withQuery({ epoch }));
  }, [record, asked, epoch]);
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
