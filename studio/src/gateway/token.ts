// The user's credential.

const KEY = "kslate.token";

/** For this tab only, and gone when it closes. */
export const token = {
  get: (): string => sessionStorage.getItem(KEY) ?? "",
  set: (value: string): void => sessionStorage.setItem(KEY, value),
};

/** The token alone, out of a line of a shell script or a header. */
function unwrapped(pasted: string): string {
  const unquoted = (text: string) => text.replace(/^(["'])(.*)\1$/, "$2");
  const line = unquoted(pasted.trim());
  return unquoted(line.replace(/^((export\s+)?KSLATE_APIKEY=|(Authorization:\s*)?Bearer\s+)/i, ""));
}

/** Keeps what a person pasted as the token. If no header could carry it, keeps none and returns the reason. */
export function adopt(pasted: string): string | undefined {
  const given = unwrapped(pasted);
  const [stray] = /[^ -~]/u.exec(given) ?? [];
  token.set(stray ? "" : given);
  if (!given) return "There is no token in that.";
  if (stray === "…") return "This token has “…” in it, so it was cut short. Copy the whole token.";
  if (!stray) return undefined;
  const code = (stray.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  return `This token has “${stray}” (U+${code}) in it, but a token is plain ASCII. Copy it again.`;
}
