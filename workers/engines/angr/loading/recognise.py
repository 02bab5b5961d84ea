"""Tells a file's format from its first bytes."""

import re

_FORMATS = {
    "elf": rb"\x7fELF",
    "pe": rb"MZ",
    # A Java class begins like a fat file, but with a version where that has its few slices.
    "macho": rb"\xca\xfe\xba[\xbe\xbf]\0{3}[\1-\x1f]|[\xce\xcf]\xfa\xed\xfe|\xfe\xed\xfa\xce",
    "coff": rb"(?:\x4c\x01|\x64\x86)[^\0].{13}\0\0",
    "hex": rb"(?:\xef\xbb\xbf)?\s*:[0-9A-Fa-f]{10,}\s",
}
_HEAD = 1024


def format_of(content: bytes) -> str | None:
    head = content[:_HEAD]
    return next((name for name, magic in _FORMATS.items() if re.match(magic, head, re.S)), None)
