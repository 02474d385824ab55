"""Describes bytes as ranges of earlier bytes, and the literal bytes between those ranges."""

# A start in the base and a length. The start LITERAL takes the next bytes of the literal instead.
Range = tuple[int, int]
LITERAL = -1

MATCH_BYTES = 32
# Limit on the searches through the base, which bounds the time for one value.
MAX_SEARCHES = 512


def diff(base: bytes, target: bytes) -> tuple[list[Range], bytes]:
    ranges: list[Range] = []
    literal = bytearray()
    done = position = base_position = 0

    def take_literal(end: int) -> None:
        if end > done:
            ranges.append((LITERAL, end - done))
            literal.extend(target[done:end])

    for _ in range(MAX_SEARCHES):
        probe = target[position : position + MATCH_BYTES]
        if len(probe) < MATCH_BYTES:
            break
        found = base.find(probe, base_position)
        if found < 0:
            found = base.find(probe, 0, base_position + MATCH_BYTES)
        if found < 0:
            # Strides grow within new bytes. The next match is extended backwards over what they skipped.
            position += max(MATCH_BYTES, (position - done) // 4)
            continue
        before = _shared(base, found, target, position, min(found, position - done), backwards=True)
        after = _shared(base, found, target, position, min(len(base) - found, len(target) - position))
        take_literal(position - before)
        ranges.append((found - before, before + after))
        done = position = position + after
        base_position = found + after
    take_literal(len(target))
    return ranges, bytes(literal)


def patch(base: bytes, ranges: list[Range], literal: bytes) -> bytes:
    pieces = []
    used = 0
    for start, length in ranges:
        if start == LITERAL:
            pieces.append(literal[used : used + length])
            used += length
        else:
            pieces.append(base[start : start + length])
    return b"".join(pieces)


def _shared(left: bytes, left_at: int, right: bytes, right_at: int, limit: int, backwards: bool = False) -> int:
    """How many bytes are equal from two positions on, or up to them."""
    length, step = 0, 4096
    while step:
        offset = -length - step if backwards else length
        i, j = left_at + offset, right_at + offset
        if length + step <= limit and left[i : i + step] == right[j : j + step]:
            length += step
        else:
            step //= 2
    return length
