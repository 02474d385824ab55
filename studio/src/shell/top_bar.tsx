import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { classPath, get } from "../gateway/api";
import { useLoad } from "../gateway/loading";
import { may, useWho } from "../gateway/session";
import type { Class } from "../gateway/types";
import { SearchBox } from "../search/search";
import { Badge, Tabs } from "../ui/parts";
import { type Route, href } from "../ui/route";

/** Their addresses have a class after the screen's name. */
const CLASS_SCREENS = ["board", "fleet", "contention", "record", "impact", "review"];

/** The class that was seen last, for each screen that can open on it. */
function useLastClass(route: Route, classes: string[]): Record<string, string | undefined> {
  const who = useWho();
  const last = useRef<string>();
  const [screen = "", shown = ""] = route.parts;
  if (CLASS_SCREENS.includes(screen) && classes.includes(shown)) last.current = shown;
  const name = last.current;
  // If this fails, the board only opens on its usual class.
  const { data: definition } = useLoad(name ?? "", async () =>
    name ? get<Class>(classPath(name)).catch(() => null) : null,
  );
  const hasTasks =
    definition &&
    Object.entries(definition.fields).some(
      ([field, { mode }]) => mode === "task" && may(who, "read", definition, field),
    );
  return { board: hasTasks ? name : undefined, fleet: name, contention: name };
}

export function TopBar({
  screen,
  route,
  classes,
  signOut,
}: {
  screen: string;
  route: Route;
  classes: string[];
  signOut: () => void;
}): JSX.Element {
  const who = useWho();
  const lastClass = useLastClass(route, classes);
  const names = who.keystone
    ? ["Changes", "Fleet", "Impact", "Contention"]
    : ["Board", "Fleet", "Impact", "Contention", "Review"];
  const links = names.map((text) => {
    const name = text.toLowerCase();
    const className = lastClass[name];
    return {
      text,
      to: href(className ? [name, className] : [name]),
      current: name === (screen === "record" ? "fleet" : screen),
    };
  });
  return (
    <header class="top">
      <span class="brand">
        <img src="icon.svg" alt="" width="24" height="24" /> {who.keystone ? "Keystone" : "kslate"}{" "}
        <span class="faint">Studio</span>
      </span>
      <Tabs label="Screens" links={links} />
      <SearchBox route={route} />
      <span class="row who">
        <bdi>{who.identity}</bdi> {!who.keystone && <Badge text={who.identity_strength} />}{" "}
        <button onClick={signOut}>Sign out</button>
      </span>
    </header>
  );
}
