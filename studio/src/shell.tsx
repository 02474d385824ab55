// What stands around every screen, and which screen a URL names.

import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { get } from "./api";
import { Board } from "./board";
import { ChangeList, ChangeScreen } from "./changes";
import { Contention } from "./contention";
import { Fleet } from "./fleet";
import { Impact } from "./impact";
import { useLoad, useTicks } from "./loading";
import { Await, Badge, Empty, Heading, Tabs } from "./parts";
import { RecordScreen } from "./record";
import { Review } from "./review";
import { Reviews } from "./reviews";
import { type Route, href, useRoute } from "./route";
import { useScrolling } from "./scrolling";
import { SearchBox, SearchScreen } from "./search";
import { useWho } from "./session";
import type { Class } from "./types";

const CLASSES_MS = 15_000;
/** Their addresses have a class after the screen's name. */
const CLASS_SCREENS = ["board", "fleet", "contention", "record", "impact", "review"];
/** The top bar opens these on the class that was seen last. */
const PER_CLASS = ["board", "fleet", "contention"];

function InClass({
  screen,
  classes,
  route,
}: {
  screen: "fleet" | "contention";
  classes: string[];
  route: Route;
}): JSX.Element {
  const name = route.parts[1] ?? classes[0];
  const loaded = useLoad(
    name ?? "",
    async () => (name ? get<Class>(`/v1/classes/${encodeURIComponent(name)}`) : null),
    useTicks(CLASSES_MS),
  );
  const Screen = screen === "fleet" ? Fleet : Contention;
  const content = useRef<HTMLDivElement>(null);
  if (!name)
    return (
      <>
        <Heading title="No classes" />
        <Empty>You have a role in no class. An operator can add your identity to the policy.</Empty>
      </>
    );
  return (
    <div class="with-classes">
      <button class="skip" onClick={() => content.current?.focus()}>
        Skip the classes
      </button>
      <Tabs
        label="Classes"
        links={classes.map((text) => ({ text, to: href([screen, text]), current: text === name }))}
      />
      <div ref={content} tabIndex={-1}>
        <Await loaded={loaded}>
          {(definition) => definition && <Screen key={name} definition={definition} query={route.query} />}
        </Await>
      </div>
    </div>
  );
}

function Screen({ screen, route, classes }: { screen: string; route: Route; classes: string[] }): JSX.Element {
  const { keystone } = useWho();
  const [, first, second] = route.parts;
  const record = first && second ? `${first}/${second}` : "";
  if (screen === "search") return <SearchScreen route={route} classes={classes} />;
  if (screen === "board") return <Board classes={classes} route={route} />;
  if (screen === "fleet" || screen === "contention") return <InClass screen={screen} classes={classes} route={route} />;
  if (screen === "record" && record) return <RecordScreen key={record} record={record} query={route.query} />;
  if (screen === "impact") return <Impact record={record} query={route.query} />;
  if (screen === "review")
    return record ? <Review record={record} query={route.query} /> : <Reviews classes={classes} />;
  if (screen === "changes" && keystone) return first ? <ChangeScreen id={first} /> : <ChangeList />;
  return (
    <>
      <Heading title="No such view" />
      <Empty>
        Studio has no view at this address. <a href={href([])}>Go to the first screen</a>
      </Empty>
    </>
  );
}

export function Shell({ signOut }: { signOut: () => void }): JSX.Element {
  const who = useWho();
  const route = useRoute();
  const screen = route.parts[0] ?? (who.keystone ? "changes" : "board");
  const classes = useLoad("classes", () => get<{ classes: string[] }>("/v1/classes"), useTicks(CLASSES_MS));
  const main = useRef<HTMLElement>(null);
  const place = route.parts.join("/");
  // So that the keyboard starts at the new view, and not at a link that is gone.
  useEffect(() => {
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [place]);
  const floor = useScrolling(route);
  const lastClass = useRef<string[]>([]);
  const [, className = ""] = route.parts;
  if (CLASS_SCREENS.includes(screen) && classes.data?.classes.includes(className)) lastClass.current = [className];
  const names = who.keystone
    ? ["Changes", "Board", "Fleet", "Impact", "Contention"]
    : ["Board", "Fleet", "Impact", "Contention", "Review"];
  const links = names.map((text) => ({
    text,
    to: href([text.toLowerCase(), ...(PER_CLASS.includes(text.toLowerCase()) ? lastClass.current : [])]),
    current: text.toLowerCase() === (screen === "record" ? "fleet" : screen),
  }));
  return (
    <>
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
      <main ref={main} tabIndex={-1}>
        <Await loaded={classes.data ? { ...classes, error: undefined } : classes}>
          {({ classes }) => <Screen screen={screen} route={route} classes={classes} />}
        </Await>
      </main>
      <div ref={floor} class="floor" />
    </>
  );
}
