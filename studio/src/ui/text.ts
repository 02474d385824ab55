// Cutting text where a reader would, in any script.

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
