"""The relocations of ELF objects: what each computes, and how its place holds the result."""

from collections.abc import Callable
from typing import NamedTuple

from engines.angr.vex.operators import signed


class Field(NamedTuple):
    """Bits of a unit of `size` bytes. Each part is a bit of the value, a width, and its bit in
    the unit. The unit of a Thumb instruction has its first half on top."""

    size: int
    parts: tuple[tuple[int, int, int], ...]
    # Added first, where the lower half of a split value is signed.
    rounding: int = 0
    thumb: bool = False

    def read(self, unit: int) -> int:
        value = sum((unit >> at & (1 << width) - 1) << bit for bit, width, at in self.parts)
        return signed(value, max(bit + width for bit, width, _ in self.parts))

    def write(self, unit: int, value: int) -> int:
        for bit, width, at in self.parts:
            mask = (1 << width) - 1
            unit = unit & ~(mask << at) | (value + self.rounding >> bit & mask) << at
        return unit


class Terms(NamedTuple):
    """The symbol's address plus the addend, the place, and the table of slots."""

    target: int
    addend: int
    place: int
    table: int
    # Makes a slot that holds the symbol's address, and gives the slot's.
    slot: Callable[[], int]


Formula = Callable[[Terms], int]


def _absolute(terms: Terms) -> int:
    return terms.target


def _relative(terms: Terms) -> int:
    return terms.target - terms.place


def _from_table(terms: Terms) -> int:
    return terms.target - terms.table


def _table_relative(terms: Terms) -> int:
    return terms.table + terms.addend - terms.place


def _slot_relative(terms: Terms) -> int:
    return terms.slot() + terms.addend - terms.place


def _slot_in_table(terms: Terms) -> int:
    return terms.slot() + terms.addend - terms.table


def _page(terms: Terms) -> int:
    return (terms.target >> 12) - (terms.place >> 12)


def _slot_page(terms: Terms) -> int:
    return (terms.slot() >> 12) - (terms.place >> 12)


def _bits(bit: int, width: int, at: int, size: int = 4, rounding: int = 0) -> Field:
    return Field(size, ((bit, width, at),), rounding)


_WORD, _QUAD, _HALF = _bits(0, 32, 0), _bits(0, 64, 0, 8), _bits(0, 16, 0, 2)
_ADR = Field(4, ((0, 2, 29), (2, 19, 5)))
_ARM_MOVE = Field(4, ((0, 12, 0), (12, 4, 16)))
_THUMB_MOVE = Field(4, ((0, 8, 0), (8, 3, 12), (11, 1, 26), (12, 4, 16)), thumb=True)
# Its two further bits repeat the sign, as they do within 4 MB, which no object outgrows.
_THUMB_BRANCH = Field(4, ((1, 11, 0), (12, 11, 16)), thumb=True)
_THUMB_IF = Field(4, ((1, 11, 0), (12, 6, 16), (18, 1, 13), (19, 1, 11), (20, 1, 26)), thumb=True)
_MIPS_LOW = _bits(0, 16, 0)

_ROWS: list[tuple[str, str, Formula, Field]] = [
    ("X86_64", "64", _absolute, _QUAD),
    ("X86_64", "32 32S", _absolute, _WORD),
    ("X86_64", "PC32 PLT32", _relative, _WORD),
    ("X86_64", "PC64", _relative, _QUAD),
    ("X86_64", "GOTPCREL GOTPCRELX REX_GOTPCRELX", _slot_relative, _WORD),
    ("386", "32", _absolute, _WORD),
    ("386", "PC32 PLT32", _relative, _WORD),
    ("386", "GOT32 GOT32X", _slot_in_table, _WORD),
    ("386", "GOTOFF", _from_table, _WORD),
    ("386", "GOTPC", _table_relative, _WORD),
    ("ARM", "ABS32 TARGET1", _absolute, _WORD),
    ("ARM", "REL32", _relative, _WORD),
    ("ARM", "PREL31", _relative, _bits(0, 31, 0)),
    ("ARM", "GOT_PREL TARGET2", _slot_relative, _WORD),
    ("ARM", "GOT_BREL", _slot_in_table, _WORD),
    ("ARM", "GOTOFF32", _from_table, _WORD),
    ("ARM", "BASE_PREL", _table_relative, _WORD),
    ("ARM", "CALL JUMP24 PC24 PLT32", _relative, _bits(2, 24, 0)),
    ("ARM", "THM_CALL THM_JUMP24", _relative, _THUMB_BRANCH),
    ("ARM", "THM_JUMP19", _relative, _THUMB_IF),
    ("ARM", "MOVW_ABS_NC", _absolute, _ARM_MOVE),
    ("ARM", "MOVT_ABS", lambda terms: terms.target >> 16, _ARM_MOVE),
    ("ARM", "THM_MOVW_ABS_NC", _absolute, _THUMB_MOVE),
    ("ARM", "THM_MOVT_ABS", lambda terms: terms.target >> 16, _THUMB_MOVE),
    ("AARCH64", "ABS64", _absolute, _QUAD),
    ("AARCH64", "ABS32", _absolute, _WORD),
    ("AARCH64", "PREL32", _relative, _WORD),
    ("AARCH64", "PREL64", _relative, _QUAD),
    ("AARCH64", "CALL26 JUMP26", _relative, _bits(2, 26, 0)),
    ("AARCH64", "CONDBR19 LD_PREL_LO19", _relative, _bits(2, 19, 5)),
    ("AARCH64", "TSTBR14", _relative, _bits(2, 14, 5)),
    ("AARCH64", "ADR_PREL_LO21", _relative, _ADR),
    ("AARCH64", "ADR_PREL_PG_HI21 ADR_PREL_PG_HI21_NC", _page, _ADR),
    ("AARCH64", "ADR_GOT_PAGE", _slot_page, _ADR),
    ("AARCH64", "LD64_GOT_LO12_NC", lambda terms: terms.slot(), _bits(3, 9, 10)),
    ("AARCH64", "ADD_ABS_LO12_NC", _absolute, _bits(0, 12, 10)),
    *(("AARCH64", f"LDST{8 << n}_ABS_LO12_NC", _absolute, _bits(n, 12 - n, 10)) for n in range(5)),
    ("MIPS", "32", _absolute, _WORD),
    ("MIPS", "PC32", _relative, _WORD),
    ("MIPS", "26", _absolute, _bits(2, 26, 0)),
    ("MIPS", "PC16", _relative, _bits(2, 16, 0)),
    ("MIPS", "HI16", _absolute, _bits(16, 16, 0, rounding=0x8000)),
    ("MIPS", "LO16", _absolute, _MIPS_LOW),
    ("MIPS", "GPREL16 LITERAL", _from_table, _MIPS_LOW),
    ("MIPS", "GPREL32", _from_table, _WORD),
    ("MIPS", "GOT16 CALL16", lambda terms: terms.slot() - terms.table, _MIPS_LOW),
    ("PPC", "ADDR32", _absolute, _WORD),
    ("PPC", "REL32", _relative, _WORD),
    ("PPC", "REL24 LOCAL24PC", _relative, _bits(2, 24, 2)),
    # Its addend is for the stub that a linker would make.
    ("PPC", "PLTREL24", lambda terms: _relative(terms) - terms.addend, _bits(2, 24, 2)),
    ("PPC", "REL14", _relative, _bits(2, 14, 2)),
    ("PPC", "ADDR16 ADDR16_LO", _absolute, _HALF),
    ("PPC", "ADDR16_HI", _absolute, _bits(16, 16, 0, 2)),
    ("PPC", "ADDR16_HA", _absolute, _bits(16, 16, 0, 2, 0x8000)),
    ("PPC", "REL16 REL16_LO", _relative, _HALF),
    ("PPC", "REL16_HA", _relative, _bits(16, 16, 0, 2, 0x8000)),
    ("PPC", "GOT16", _slot_in_table, _HALF),
]

RELOCATIONS = {
    f"R_{machine}_{kind}": (formula, field)
    for machine, kinds, formula, field in _ROWS
    for kind in kinds.split()
}
# Hints for a linker, which change no byte.
HINTS = ("R_ARM_V4BX", "R_MIPS_JALR")
