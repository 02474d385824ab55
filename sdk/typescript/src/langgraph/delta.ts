// Describes bytes as ranges of earlier bytes, and the literal bytes between those ranges.

/** A start in the base and a length. The start LITERAL takes the next bytes of the literal instead. */
export type Range = [start: number, length: number];
const LITERAL = -1;

export const MATCH_BYTES = 32;
/** Limit on the searches through the base, which bounds the time for one value. */
const MAX_SEARCHES = 512;

export function diff(base: Buffer, target: Uint8Array): { ranges: Range[]; literal: Buffer } {
  const ranges: Range[] = [];
  const literal: Uint8Array[] = [];
  let done = 0;
  let position = 0;
  let basePosition = 0;

  function takeLiteral(end: number): void {
    if (end === done) return;
    ranges.push([LITERAL, end - done]);
    literal.push(target.subarray(done, end));
  }

  for (let searches = 0; searches < MAX_SEARCHES && position + MATCH_BYTES <= target.length; searches++) {
    const probe = target.subarray(position, position + MATCH_BYTES);
    let found = base.indexOf(probe, basePosition);
    if (found < 0) found = base.subarray(0, basePosition + MATCH_BYTES).indexOf(probe);
    if (found < 0) {
      // Strides grow within new bytes. The next match is extended backwards over what they skipped.
      position += Math.max(MATCH_BYTES, Math.floor((position - done) / 4));
      continue;
    }
    let before = 0;
    while (position - before > done && base[found - before - 1] === target[position - before - 1]) before++;
    let after = MATCH_BYTES;
    while (position + after < target.length && base[found + after] === target[position + after]) after++;
    takeLiteral(position - before);
    ranges.push([found - before, before + after]);
    done = position += after;
    basePosition = found + after;
  }
  takeLiteral(target.length);
  return { ranges, literal: Buffer.concat(literal) };
}

export function patch(base: Buffer, ranges: Range[], literal: Buffer): Buffer {
  let used = 0;
  return Buffer.concat(
    ranges.map(([start, length]) =>
      start === LITERAL ? literal.subarray(used, (used += length)) : base.subarray(start, start + length),
    ),
  );
}
