// Words for numbers and names, and cutting text where a reader would, in any script.

const graphemes = new Intl.Segmenter(undefined, { granularity: "grapheme" });
const words = new Intl.Segmenter(undefined, { granularity: "word" });

/** A longer run without a break is no word, and is cut between graphemes. */
const LONGEST_WORD = 60;

/** Words, and the spaces, signs and emoji between them. Joined, they are the text. */
export function wordsOf(text: string): string[] {
  return Array.from(words.segment(text), ({ segment }) => segment);
}

/** The start of the word that has the code unit at `index`, or else of its grapheme. */
export function breakBefore(text: string, index: number): number {
  const word = words.segment(text).containing(index)?.index ?? text.length;
  if (word > 0 && index - word <= LONGEST_WORD) return word;
  return graphemes.segment(text).containing(index)?.index ?? text.length;
}

/** The text, or its first `most` graphemes less any broken word, with an ellipsis. */
export function shorten(text: string, most: number): string {
  if (text.length <= most) return text;
  let count = 0;
  for (const { index } of graphemes.segment(text)) {
    if (count++ === most) return `${text.slice(0, breakBefore(text, index))}…`;
  }
  return text;
}

/** As in "1 record" and "1,200 records". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

export function span(milliseconds: number): string {
  const seconds = Math.round(Math.abs(milliseconds) / 1000);
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} d`;
}

/** An identity without its provider. A coding agent goes by the last part of its own. */
export function shortName(identity: string): string {
  return /^apikey:team\/(?:[^/]+\/)?([^/]+)$/.exec(identity)?.[1] ?? identity.replace(/^apikey:/, "");
}
