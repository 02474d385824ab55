// What stands around every screen, and which screen a URL names.

import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Board } from "../board/board";
import { ChangeList } from "../changes/list";
import { ChangeScreen } from "../changes/page";
import { Contention } from "../fleet/contention";
import { Fleet } from "../fleet/fleet";
import { classPath, get } from "../gateway/api";
import { useLoad, useTicks } from "../gateway/loading";
import { useWho } from "../gateway/session";
import type { Class } from "../gateway/types";
import { Impact } from "../record/impact";
import { RecordScreen } from "../record/record";
import { Reviews } from "../review/list";
import { Review } from "../review/review";
import { SearchScreen } from "../search/search";
import { DialogHost } from "../ui/dialog";
import { Await, Empty, Heading, Tabs } from "../ui/parts";
import { type Route, href, useRoute } from "../ui/route";
import { useScrolling } from "./scrolling";
import { TopBar } from "./top_bar";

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
  const loaded = useLoad(name ?? "", async () => (name ? get<Class>(classPath(name)) : null), useTicks(CLASSES_MS));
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
  if (screen === "board" && !keystone) return <Board classes={classes} route={route} />;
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
        <Await loaded={classes} quiet>
          {({ classes }) => <Screen screen={screen} route={route} classes={classes} />}
        </Await>
      </main>
      <DialogHost key={place} />
      <div ref={floor} class="floor" />
    </>
  );
}
