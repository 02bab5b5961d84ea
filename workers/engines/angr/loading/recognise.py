"""Tells a file's format, and what a file is that cannot be opened."""

import re

from engines.angr.loading.failure import Unloadable

_FORMATS = {
    "elf": rb"\x7fELF",
    "pe": rb"MZ",
    # A Java class begins like a fat file, but with a version where that has its few slices.
    "macho": rb"\xca\xfe\xba[\xbe\xbf]\0{3}[\1-\x1f]|[\xce\xcf]\xfa\xed\xfe|\xfe\xed\xfa\xce",
    "coff": rb"(?:\x4c\x01|\x64\x86)[^\0].{13}\0\0",
    "hex": rb"(?:\xef\xbb\xbf)?\s*:[0-9A-Fa-f]{10,}\s",
}
_UNPACK = "Unpack it, and open a program from inside."
_TEXT = rb"[^\0-\x08\x0e-\x1a]*\Z|\xff\xfe(?:.\0)*\Z"
_OTHERS = {
    rb"!<arch>\ndebian": f"a Debian package, which is an archive. {_UNPACK}",
    rb"!<(?:arch|thin)>\n": "an ar archive (a static library). Run `ar x`, and open an object.",
    rb"PK\x03\x04": f"a ZIP archive. {_UNPACK}",
    rb".{257}ustar": f"a tar archive. {_UNPACK}",
    rb"7z\xbc\xaf": f"a 7-Zip archive. {_UNPACK}",
    rb"Rar!": f"a RAR archive. {_UNPACK}",
    rb"MSCF": f"a cabinet archive. {_UNPACK}",
    rb"07070[127]": f"a cpio archive. {_UNPACK}",
    rb"\xed\xab\xee\xdb": f"an RPM package, which is an archive. {_UNPACK}",
    rb"hsqs": f"a SquashFS file system. {_UNPACK}",
    rb"\x1f\x8b": f"compressed with gzip. {_UNPACK}",
    rb"BZh\d": f"compressed with bzip2. {_UNPACK}",
    rb"\xfd7zXZ": f"compressed with xz. {_UNPACK}",
    rb"\x28\xb5\x2f\xfd": f"compressed with zstd. {_UNPACK}",
    rb"IDA[012]": "an IDA database. Open it with --engine ida.",
    rb"\xca\xfe\xba\xbe": "a Java class, which holds no machine code. Use a Java decompiler.",
    rb"dex\n": "Android bytecode, which is no machine code. Use a Dalvik decompiler.",
    rb"\0asm": "WebAssembly, which the angr engine cannot analyse. Use a tool made for it.",
    rb"#!": "a script: a text file, not a binary. Open the program that runs it.",
    _TEXT: "a text file, not a binary. Open a compiled program.",
}
_HEAD = 1024


def format_of(content: bytes) -> str | None:
    head = content[:_HEAD]
    return next((name for name, magic in _FORMATS.items() if re.match(magic, head, re.S)), None)


def describe_unknown(content: bytes) -> str:
    for magic, description in _OTHERS.items():
        if re.match(magic, content[:_HEAD], re.S):
            return f"it is {description}"
    return "it is in no known format. To load its raw bytes, give --processor and --image-base."


def refuse_packed(content: bytes) -> None:
    """Its analysis would show the unpacker, and look as if that were the program."""
    if b"UPX!" in content[:_HEAD]:
        raise Unloadable(
            "it is packed with UPX. Run `upx -d` on a copy, or see the unpacker itself with "
            "--file-type binary and --processor."
        )
