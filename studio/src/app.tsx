import "./app.css";
import { type JSX, render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { get, isRefusal, token } from "./api";
import { keepsIntegers } from "./json";
import { useLoad } from "./loading";
import { Await, Notice, onSubmit } from "./parts";
import { currentRoute, withQuery } from "./route";
import { Who } from "./session";
import { Shell } from "./shell";
import type { Identity } from "./types";

/** A token in a link is in its fragment, which no server sees. It is taken out of the address at once. */
function takeTokenFromLink(): boolean {
  const given = currentRoute().query.token;
  if (!given) return false;
  token.set(given);
  history.replaceState(null, "", withQuery({ token: null }));
  return true;
}

function SignIn({ reason, signIn }: { reason?: string; signIn: (given: string) => void }): JSX.Element {
  // `autofocus` works once for each page, and so not after a wrong token or a sign-out.
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);
  return (
    <main class="sign-in">
      <form class="card" onSubmit={onSubmit(({ given = "" }) => signIn(given.trim()))}>
        <h1 class="brand">
          <img src="icon.svg" alt="" width="28" height="28" /> kslate <span class="faint">Studio</span>
        </h1>
        <p class="faint">Studio sees and does only what your own credential allows. The token stays in this tab.</p>
        {reason && <Notice tone="bad">{reason}</Notice>}
        <label>
          Token
          <input name="given" type="password" autocomplete="off" pattern="\s*[ -~]+\s*" required ref={input} />
        </label>
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}

function App(): JSX.Element {
  const [signings, setSignings] = useState(0);
  const who = useLoad(String(signings), () => get<Identity>("/v1/whoami"));
  const isIn = Boolean(who.data);
  useEffect(() => {
    const again = () => setSignings((count) => count + 1);
    const onLink = () => takeTokenFromLink() && again();
    addEventListener("hashchange", onLink);
    if (isIn) addEventListener("unauthenticated", again);
    return () => {
      removeEventListener("hashchange", onLink);
      removeEventListener("unauthenticated", again);
    };
  }, [isIn]);
  const signIn = (given: string) => {
    token.set(given);
    setSignings(signings + 1);
  };
  if (isRefusal(who.error, 401)) return <SignIn reason={token.get() && who.error.message} signIn={signIn} />;
  if (!who.data)
    return (
      <main>
        <Await loaded={who}>{() => null}</Await>
      </main>
    );
  return (
    <Who.Provider value={who.data}>
      <Shell signOut={() => signIn("")} />
    </Who.Provider>
  );
}

takeTokenFromLink();
render(
  keepsIntegers ? (
    <App />
  ) : (
    <main>
      <Notice tone="bad">
        This browser would round large integers. Studio needs Chrome 117, Firefox 135, Safari 18.4 or later.
      </Notice>
    </main>
  ),
  document.getElementById("app") as HTMLElement,
);
