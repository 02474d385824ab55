// Where the page is scrolled to, as views come and go.

import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Route, currentRoute } from "../ui/route";

/** Names the history's present entry, unless it has a name already. */
function entryName(): number {
  const known = (history.state as { entry?: number } | null)?.entry;
  if (known) return known;
  const entry = Math.random();
  history.replaceState({ entry }, "");
  return entry;
}

/**
 * A new view starts at the top, a change of query stays where it is, and Back returns to where it left. The returned
 * element reaches to the foot of the viewport, so that the page cannot shrink under the reader while anything loads.
 */
export function useScrolling(route: Route): RefObject<HTMLDivElement> {
  const floor = useRef<HTMLDivElement>(null);
  const target = useRef<number>();
  const holdAt = (top: number) =>
    floor.current?.style.setProperty("height", `${Math.floor(top) + document.documentElement.clientHeight}px`);
  // A layout effect, so that it hears of a move before `useRoute` has replaced the view.
  useLayoutEffect(() => {
    // The browser would restore the position before the view has loaded.
    history.scrollRestoration = "manual";
    const positions = new Map<number, number>();
    const place = () => currentRoute().parts.join("/");
    let here = { entry: entryName(), place: place() };
    const onScroll = () => holdAt(scrollY);
    const onMove = () => {
      const next = { entry: entryName(), place: place() };
      positions.set(here.entry, scrollY);
      target.current = positions.get(next.entry) ?? (next.place === here.place ? undefined : 0);
      here = next;
    };
    addEventListener("scroll", onScroll);
    addEventListener("hashchange", onMove);
    return () => {
      removeEventListener("scroll", onScroll);
      removeEventListener("hashchange", onMove);
    };
  }, []);
  useLayoutEffect(() => {
    if (target.current === undefined) return;
    holdAt(target.current);
    scrollTo(0, target.current);
    target.current = undefined;
  }, [route]);
  return floor;
}
