const WORDS = new Map([
  ["blocked", "waiting on a need"],
  ["delayed", "waiting on a delay"],
  ["free", "ready"],
  ["held", "in progress"],
]);

/** A task's state, in the words of the board's columns. */
export function wordFor(state = ""): string {
  return WORDS.get(state) ?? state;
}
