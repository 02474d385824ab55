import "./app.css";
import "./shell/frame.css";
import "./ui/table.css";
import { type JSX, render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { get, isRefusal } from "./gateway/api";
import { useTrouble } from "./gateway/health";
import { keepsIntegers } from "./gateway/json";
import { useLoad } from "./gateway/loading";
import { Who } from "./gateway/session";
import { adopt, token } from "./gateway/token";
import type { Identity } from "./gateway/types";
import { Shell } from "./shell/shell";
import { Await, Notice, onSubmit } from "./ui/parts";
import { currentRoute, withQuery } from "./ui/route";

/** One attempt to sign in. */
interface Attempt {
  count: number;
  /** Why what was given cannot be a token. */
  flaw?: string;
}

/** A token in a link is in its fragment, which no server sees. It is taken out of the address at once. */
function takeTokenFromLink(): string | undefined {
  const given = currentRoute().query.token;
  if (given) history.replaceState(null, "", withQuery({ token: null }));
  return given;
}

function SignIn({ reason, signIn }: { reason?: string; signIn: (given: string) => void }): JSX.Element {
  // `autofocus` works once for each page, and so not after a wrong token or a sign-out.
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);
  return (
    <main class="sign-in">
      <form class="card" onSubmit={onSubmit(({ given = "" }) => signIn(given))}>
        <h1 class="brand">
          <img src="icon.svg" alt="" width="28" height="28" /> kslate <span class="faint">Studio</span>
        </h1>
        <p class="faint">Studio sees and does only what your own credential allows. The token stays in this tab.</p>
        {reason && <Notice tone="bad">{reason}</Notice>}
        <label>
          Token
          <input name="given" type="password" autocomplete="off" required ref={input} />
        </label>
        <button class="primary">Sign in</button>
        <p class="faint">
          Paste an API key or another token. In a repository, <code>kslate studio</code> prints a link that signs you
          in.
        </p>
      </form>
    </main>
  );
}

function App(): JSX.Element {
  const [attempt, setAttempt] = useState<Attempt>(() => {
    const given = takeTokenFromLink();
    return { count: 0, flaw: given && adopt(given) };
  });
  const who = useLoad(String(attempt.count), () => get<Identity>("/v1/whoami"));
  const isIn = Boolean(who.data);
  useEffect(() => {
    const again = (flaw?: string) => setAttempt(({ count }) => ({ count: count + 1, flaw }));
    const onRefusal = () => again();
    const onLink = () => {
      const given = takeTokenFromLink();
      if (given) again(adopt(given));
    };
    addEventListener("hashchange", onLink);
    if (isIn) addEventListener("unauthenticated", onRefusal);
    return () => {
      removeEventListener("hashchange", onLink);
      removeEventListener("unauthenticated", onRefusal);
    };
  }, [isIn]);
  const signIn = (given: string) => setAttempt({ count: attempt.count + 1, flaw: adopt(given) });
  const signOut = () => {
    token.set("");
    setAttempt({ count: attempt.count + 1 });
  };
  if (attempt.flaw) return <SignIn key={attempt.count} reason={attempt.flaw} signIn={signIn} />;
  if (isRefusal(who.error, 400, 401, 403)) return <SignIn reason={token.get() && who.error.message} signIn={signIn} />;
  if (!who.data)
    return (
      <main>
        <Await loaded={who}>{() => null}</Await>
        {who.error && token.get() && <button onClick={signOut}>Use another token</button>}
      </main>
    );
  return (
    <Who.Provider value={who.data}>
      <Shell signOut={signOut} />
    </Who.Provider>
  );
}

/** Floats over every screen, since a call that hangs or waits shows no error of its own. */
function Delay(): JSX.Element {
  const trouble = useTrouble();
  return (
    <div class="delay">
      {trouble === "silent" && (
        <Notice tone="warn">The gateway is not answering. What you see may be out of date.</Notice>
      )}
      {trouble === "limited" && <Notice tone="warn">Waiting for the gateway's rate limit…</Notice>}
    </div>
  );
}

render(
  keepsIntegers ? (
    <>
      <App />
      <Delay />
    </>
  ) : (
    <main>
      <Notice tone="bad">
        This browser would round large integers. Studio needs Chrome 117, Firefox 135, Safari 18.4 or later.
      </Notice>
    </main>
  ),
  document.getElementById("app") as HTMLElement,
);
