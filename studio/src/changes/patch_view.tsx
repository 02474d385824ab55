// The files of a change, and their diff.

import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Badge, Card, Notice } from "../ui/parts";
import { currentRoute, withQuery } from "../ui/route";
import { counted } from "../ui/text";
import type { Change, ChangedFile } from "./change";
import { Commit } from "./parts";
import { type FilePatch, type Line, numberedLines, splitPatch } from "./patch";
import "./patch_view.css";

/** A file's lines are drawn this many at a time, and a longer file starts folded. */
const PAGE_LINES = 500;
/** Files start folded once this many lines are open. */
const OPEN_LINES = 1500;
/** A long line wraps, and costs as much as a line for each so many characters. */
const LINE_CHARACTERS = 100;
/** Characters that have no shape, or that reorder those around them, and so could disguise code. */
const UNSEEN = /((?!\t)[\p{Cc}\u200b\u202a-\u202e\u2066-\u2069\ufeff])/u;

/** A new object for each jump, so that a second jump to the same file works too. */
interface Jump {
  path?: string;
}

function Revealed({ text }: { text: string }): JSX.Element {
  const nameOf = (character: string) =>
    character === "\r" ? "CR" : `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  return <>{text.split(UNSEEN).map((part, index) => (index % 2 ? <mark key={index}>{nameOf(part)}</mark> : part))}</>;
}

function Row({ line: { kind, text, before, after } }: { line: Line }): JSX.Element {
  const Text = kind === "added" ? "ins" : kind === "removed" ? "del" : "span";
  // The style sheet draws the numbers and the sign, so that a copy has only the code.
  return (
    <div data-kind={kind} data-before={before} data-after={after}>
      <Text>
        <Revealed text={text} />
      </Text>
    </div>
  );
}

function Lines({ file }: { file: FilePatch }): JSX.Element {
  const lines = useMemo(() => numberedLines(file), [file]);
  const [most, setMost] = useState(PAGE_LINES);
  const left = lines.length - most;
  return (
    <>
      <div class="patch-lines code">
        {lines.slice(0, most).map((line, index) => (
          <Row key={index} line={line} />
        ))}
      </div>
      {left > 0 && (
        <p class="patch-more">
          <button onClick={() => setMost(2 * most)}>Show {Math.min(most, left).toLocaleString()} more lines</button>{" "}
          {left.toLocaleString()} are not shown yet.
        </p>
      )}
    </>
  );
}

function FileDiff({ file, startsOpen, jump }: { file: FilePatch; startsOpen: boolean; jump?: Jump }): JSX.Element {
  const [isOpen, setOpen] = useState(startsOpen);
  const box = useRef<HTMLDetailsElement>(null);
  useEffect(() => {
    if (jump) setOpen(true);
  }, [jump]);
  // Only once its lines are drawn is the page long enough to bring the last file to the top.
  const reached = useRef<Jump>();
  useEffect(() => {
    if (!jump || !isOpen || reached.current === jump) return;
    reached.current = jump;
    box.current?.scrollIntoView();
    box.current?.querySelector("summary")?.focus({ preventScroll: true });
  }, [jump, isOpen]);
  return (
    <details class="patch-file" ref={box} open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <code>
          <Revealed text={file.renamedFrom ? `${file.renamedFrom} → ${file.path}` : file.path} />
        </code>{" "}
        {!isOpen && <Badge text="folded" tone="plain" />}
      </summary>
      {isOpen && <Lines file={file} />}
    </details>
  );
}

function FileDiffs({ files, jump }: { files: FilePatch[]; jump: Jump }): JSX.Element {
  const wanted = files.find(({ path, renamedFrom }) => jump.path && [path, renamedFrom].includes(jump.path));
  let room = OPEN_LINES;
  return (
    <>
      {files.map((file, index) => {
        const size = Math.max(file.lines.length, file.characters / LINE_CHARACTERS);
        const fits = size <= Math.min(room, PAGE_LINES);
        if (fits) room -= size;
        return (
          <FileDiff
            key={`${index} ${file.path}`}
            file={file}
            startsOpen={fits}
            jump={file === wanted ? jump : undefined}
          />
        );
      })}
    </>
  );
}

function Size({ added = 0, removed = 0 }: Pick<ChangedFile, "added" | "removed">): JSX.Element {
  return (
    <span class="patch-size">
      {added > 0 && <span class="more">+{added}</span>} {removed > 0 && <span class="fewer">−{removed}</span>}
    </span>
  );
}

function FileList({ files, jumpTo }: { files: ChangedFile[]; jumpTo: (jump: Jump) => void }): JSX.Element {
  const total = (side: "added" | "removed") => files.reduce((sum, file) => sum + (file[side] ?? 0), 0);
  const follow = (event: MouseEvent, path: string) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.replaceState(history.state, "", withQuery({ file: path }));
    jumpTo({ path });
  };
  const aside = (
    <>
      <span class="faint">{counted(files.length, "file")}</span>
      <Size added={total("added")} removed={total("removed")} />
    </>
  );
  return (
    <Card title="Files" aside={aside}>
      <ul class="patch-files">
        {files.map(({ path, status, kind, added, removed }) => (
          <li key={path}>
            <a class="code" href={withQuery({ file: path })} onClick={(event) => follow(event, path)}>
              <Revealed text={path} />
            </a>
            {kind && <Badge text={kind} tone="warn" />} <span class="faint">{status}</span>
            <Size added={added} removed={removed} />
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function FilesAndDiff({ change }: { change: Change }): JSX.Element | null {
  const [jump, jumpTo] = useState<Jump>({ path: currentRoute().query.file });
  const { diff = "", diff_truncated, commit } = change;
  // Each poll brings the same diff again, and must not draw it again.
  const listed = JSON.stringify(change.files);
  const list = useMemo(() => <FileList files={JSON.parse(listed) as ChangedFile[]} jumpTo={jumpTo} />, [listed]);
  const files = useMemo(() => splitPatch(diff), [diff]);
  const diffs = useMemo(() => <FileDiffs files={files} jump={jump} />, [files, jump]);
  if (!change.files.length) return null;
  return (
    <>
      {list}
      <Card title="Diff" aside={<Commit id={commit} />}>
        {diff_truncated && <Notice tone="warn">The longest files are cut short. Read the rest with git.</Notice>}
        {diffs}
      </Card>
    </>
  );
}
