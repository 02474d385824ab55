"""Reads the packed headers and digests of an embedded store."""

ESCAPE = 1
HEX = "0123456789abcdef"
ALPHABETS = {2: ("sha256:", HEX), 3: ("", HEX), 4: ("", "0123456789-:.TZ+")}
FIRST_PHRASE = 5
PHRASES = """
{"at":" ,"attempts": ,"author":" ,"based_on":[ ,"class_revision": ,"digest":" ,"epoch":" {"epoch":" ,"expected_version":
,"expires_at":" ,"field":" {"field":" ,"format":1,"identity_strength":"shared-secret" ,"format":1,"identity_
,"inferred":true ,"lease_expires_at":" ,"op":" ,"outcome":"APPLIED" ,"owner": ,"payload_digest":" ,"prev":" ,"record":"
{"record":" ,"record_version": ,"seq": ,"txn":" ,"version":
"""
PHRASE_OF = dict(enumerate(PHRASES.split(), FIRST_PHRASE))


def unpacked(stored):
    text, rest = bytearray(), iter(stored if isinstance(stored, bytes) else stored.encode(errors="surrogateescape"))
    for byte in rest:
        if byte in ALPHABETS:
            (prefix, digits), length = ALPHABETS[byte], next(rest)
            pairs = (next(rest) for _ in range((length + 1) // 2))
            text += (prefix + "".join(digits[pair >> 4] + digits[pair & 15] for pair in pairs)[:length]).encode()
        elif byte in PHRASE_OF:
            text += PHRASE_OF[byte].encode()
        else:
            text.append(next(rest) if byte == ESCAPE else byte)
    return text.decode()
