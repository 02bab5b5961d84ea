"""Assembles with Keystone, for an engine that has no assembler of its own."""

import re
from collections.abc import Callable

from .wire import EngineError

# Keystone's architecture and modes for each of the API's processors.
_TARGETS = {
    "x86": ("X86", "32"),
    "x86-64": ("X86", "64"),
    "arm": ("ARM", "ARM"),
    "thumb": ("ARM", "THUMB"),
    "aarch64": ("ARM64", "LITTLE_ENDIAN"),
    "mips": ("MIPS", "MIPS32 BIG_ENDIAN"),
    "mipsel": ("MIPS", "MIPS32"),
    "ppc": ("PPC", "PPC32 BIG_ENDIAN"),
}
# Some directives read files, or make any amount of output. These only spell data.
_DATA_DIRECTIVES = {".byte", ".short", ".word", ".long", ".quad", ".ascii", ".asciz", ".inst"}
_DIRECTIVE = re.compile(r"(?<![\w.])\.[A-Za-z_]\w*")
_NAME = re.compile(r"(?<![\w$.%])[A-Za-z_][\w.]*(?:::[\w.]+)*")
_REGISTER_OR_KEYWORD = re.compile(
    r"[re]?([a-d]x|[sd]i|[sbi]p)|[a-d][lh]|([sd]i|[sb]p)l|[c-gs]s"
    r"|([xyz]?mm|cr|[rxwvqdshbk])\d+[bwd]?"
    r"|[xw]zr|lr|pc|fp|s[bl]|ls[lr]|asr|ror|[su]xt[bhwx]"
    r"|([dq]|[xyz]mm)?word|byte|ptr",
    re.IGNORECASE,
)


def assemble(
    text: str, address: int, processor: str, thumb: bool, resolve: Callable[[str], int | None]
) -> bytes:
    """Instructions stand on lines or between semicolons. `resolve` gives a name's address."""
    target = _TARGETS.get("thumb" if thumb else processor)
    try:
        import keystone
    except ImportError:
        message = "Assembling needs Keystone, which is built only for x86-64 machines."
        raise EngineError("unsupported", f"{message} Patch the bytes instead.") from None
    if target is None:
        message = f"Keystone cannot assemble for {processor}. Patch the bytes instead."
        raise EngineError("unsupported", message)

    statements = [each.strip() for each in re.split(r"[;\r\n]", text) if each.strip()]
    source = "\n".join(_prepare(each, processor, resolve) for each in statements)
    if processor.startswith("mips"):
        # Else it fills each delay slot with a `nop` that nobody asked for.
        source = f".set noreorder\n{source}"
    mode = sum(getattr(keystone, f"KS_MODE_{each}") for each in target[1].split())
    try:
        code, _ = keystone.Ks(getattr(keystone, f"KS_ARCH_{target[0]}"), mode).asm(source, address)
    except keystone.KsError as error:
        raise _refusal(text, str(error).partition(" (KS_")[0].lower()) from None
    if not code:
        raise _refusal(text, "it holds no complete instruction")
    return bytes(code)


def _prepare(statement: str, processor: str, resolve: Callable[[str], int | None]) -> str:
    """Puts addresses for names, as a listing spells its operands."""
    if not statement.isascii() or "\0" in statement:
        raise _refusal(statement, "it is not ASCII")
    for directive in _DIRECTIVE.findall(re.sub(r'"[^"\\]*"', "", statement)):
        if directive.lower() not in _DATA_DIRECTIVES:
            raise _refusal(statement, f"{directive} is not allowed")
    mnemonic, space, operands = statement.partition(" ")
    if '"' in operands:
        return statement

    def address_of(name: re.Match[str]) -> str:
        found = None if _REGISTER_OR_KEYWORD.fullmatch(name[0]) else resolve(name[0])
        return name[0] if found is None else hex(found)

    return mnemonic + space + _NAME.sub(address_of, operands.replace("offset ", ""))


def _refusal(text: str, reason: str) -> EngineError:
    shown = " ".join(text.split())[:80]
    return EngineError(
        "invalid_argument", f'Cannot assemble "{shown}": {reason}. Check its syntax.'
    )
