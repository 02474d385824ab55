// Git's patches, taken apart.

const ESCAPED: Record<string, string | undefined> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
/** Header lines that only repeat the paths, or name git's objects. */
const NOISE = /^(index |--- |\+\+\+ |rename |similarity |(new|deleted) file mode 100644)/;

/** One file's part of a patch. */
export interface FilePatch {
  path: string;
  renamedFrom?: string;
  /** Without the first, which names the file. */
  lines: string[];
  characters: number;
}

export interface Line {
  /** A `note` is git's or Keystone's own remark. */
  kind: "added" | "removed" | "kept" | "hunk" | "note";
  text: string;
  before?: number;
  after?: number;
}

/** Git quotes a path that has a control character, a quote or a backslash. */
function unquoted(path: string): string {
  if (!path.startsWith('"')) return path;
  return path
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : (ESCAPED[code] ?? code),
    );
}

function filePatch(text: string): FilePatch {
  const [names = "", ...lines] = text.split("\n");
  const renamed = (end: string) => {
    const opening = `rename ${end} `;
    const line = lines.find((each) => each.startsWith(opening));
    return line && unquoted(line.slice(opening.length));
  };
  // Unless the file was renamed, `names` is `a/PATH b/PATH`, and the path may have spaces.
  const path = renamed("to") ?? unquoted(names.slice((names.length + 1) / 2)).slice("b/".length);
  return { path, renamedFrom: renamed("from"), lines, characters: text.length };
}

/** A file's own lines all have a mark before them, so none can pass for a header. */
export function splitPatch(patch: string): FilePatch[] {
  return `\n${patch.replace(/\n$/, "")}`.split("\ndiff --git ").slice(1).map(filePatch);
}

export function numberedLines({ lines }: FilePatch): Line[] {
  let [before, after, inHunk] = [0, 0, false];
  return lines.flatMap((line): Line[] => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) {
      [before, after, inHunk] = [Number(hunk[1]), Number(hunk[2]), true];
      return [{ kind: "hunk", text: line }];
    }
    if (!inHunk) return NOISE.test(line) ? [] : [{ kind: "note", text: line }];
    const text = line.slice(1);
    if (line.startsWith("+")) return [{ kind: "added", text, after: after++ }];
    if (line.startsWith("-")) return [{ kind: "removed", text, before: before++ }];
    if (line.startsWith(" ")) return [{ kind: "kept", text, before: before++, after: after++ }];
    return line ? [{ kind: "note", text: line }] : [];
  });
}
