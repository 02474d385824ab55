// Waits that an AbortSignal can end. Each rejects with the signal's own reason.

// A timer that is set for longer fires at once.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function startTimer(seconds: number, action: () => void): NodeJS.Timeout {
  return setTimeout(action, Math.min(Math.max(seconds * 1000, 0), LONGEST_TIMER_MS));
}

/** Calls `action` when the signal aborts, or now if it has. Returns a function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, action: (reason: unknown) => void): () => void {
  const listener = () => action(signal?.reason);
  if (signal?.aborted) listener();
  signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}

/** Stops waiting for `work` when the signal aborts. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    work.then(resolve, reject).finally(onAbort(signal, reject));
  });
}

export function sleep(seconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = startTimer(seconds, () => {
      stopListening();
      resolve();
    });
    const stopListening = onAbort(signal, (reason) => {
      clearTimeout(timer);
      reject(reason);
    });
  });
}

/** Says whether the whole time passed before the signal aborted. */
export function slept(seconds: number, signal: AbortSignal): Promise<boolean> {
  return sleep(seconds, signal).then(
    () => true,
    () => false,
  );
}

export const monotonicSeconds = () => performance.now() / 1000;
