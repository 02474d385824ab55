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
import { Await, Empty, Heading, Tabs } from "./parts";
import { RecordScreen } from "./record";
import { Review } from "./review";
import { Reviews } from "./reviews";
import { type Route, href, useRoute } from "./route";
import { useScrolling } from "./scrolling";
import { SearchScreen } from "./search";
import { useWho } from "./session";
import { TopBar } from "./top_bar";
import type { Class } from "./types";

const CLASSES_MS = 15_000;

function InClass({
  screen,
  classes,
  route,
}: {
  screen: "fleet" | "contention";
  classes: string[];
  route: Route;
}): JSX.Element {
  // The board opens on `tasks` too.
  const name = route.parts[1] ?? (classes.includes("tasks") ? "tasks" : classes[0]);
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
  return (
    <>
      <TopBar screen={screen} route={route} classes={classes.data?.classes ?? []} signOut={signOut} />
      <main ref={main} tabIndex={-1}>
        <Await loaded={classes.data ? { ...classes, error: undefined } : classes}>
          {({ classes }) => <Screen screen={screen} route={route} classes={classes} />}
        </Await>
      </main>
      <div ref={floor} class="floor" />
    </>
  );
}
