"""ELF programs, libraries and objects, read by cle."""

from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import cle
from cle.backends.elf.eh_frame import EhFrameParseError, parse_fde_ranges
from elftools.elf.elffile import ELFFile

from engines.angr.image import Entry, Extent, Fixup, Image, Import, Region, Segment, Symbol
from engines.angr.loading.elf_repair import repair
from engines.angr.loading.objects import OBJECT_BASE, read_object
from engines.angr.loading.processors import processor_of
from engines.angr.loading.rebase import write_pointers
from engines.angr.memory import Memory
from engines.angr.ranges import around

_SHF_ALLOC, _SHF_TLS = 2, 0x400
_SLOT_FIXUPS = ("JUMP_SLOT", "JMP_SLOT", "GLOB_DAT", "MipsGlobal")
_THREAD_FIXUPS = ("TLS", "TPOFF", "TPREL", "DTPMOD", "DTPOFF", "DTPREL")
_FIXUP_NAMES = {
    "GenericRelativeReloc": "RELR",
    "MipsLocalReloc": "MIPS_GOT_LOCAL",
    "MipsGlobalReloc": "MIPS_GOT_GLOBAL",
}
# MIPS code reaches both halves of its table of slots from this far inside.
_MIPS_GP_OFFSET = 0x7FF0


def load_elf(content: bytes, _options: dict[str, str]) -> Image:
    sound, warnings = repair(content)
    elf: Any = ELFFile(BytesIO(sound))
    loads = [each.header for each in elf.iter_segments("PT_LOAD") if each["p_memsz"]]
    is_object = elf["e_type"] == "ET_REL"
    base = OBJECT_BASE if is_object else min((each.p_vaddr for each in loads), default=0)
    # A stream, so that cle has no folder to look in or to write to.
    loader = cle.Loader(BytesIO(sound), main_opts={"backend": "elf", "base_addr": base})
    binary: Any = loader.main_object

    image = processor_of(binary.arch).image("elf", base, elf["e_type"] in ("ET_DYN", "ET_REL"))
    image.warnings = warnings
    if is_object:
        read_object(image, loader)
    else:
        _read_memory(image, elf, loads, sound)
        _read_fixups(image, binary, _modules(elf))
        _read_starts(image, elf, binary)
        _read_unwind_table(image, elf, binary)
    _read_symbols(image, binary, _dynamic_names(elf))
    return image


def _permissions(readable: object, writable: object, executable: object) -> str:
    return ("r" if readable else "-") + ("w" if writable else "-") + ("x" if executable else "-")


def _read_memory(image: Image, elf: Any, loads: list[Any], content: bytes) -> None:
    for load in sorted(loads, key=lambda each: each.p_vaddr):
        start = max(load.p_vaddr, image.regions[-1].end if image.regions else 0)
        offset, end = load.p_offset + start - load.p_vaddr, load.p_vaddr + load.p_memsz
        if start < end:
            data = content[offset : load.p_offset + load.p_filesz]
            image.regions.append(Region(start, end, data, offset))
            flags = _permissions(load.p_flags & 4, load.p_flags & 2, load.p_flags & 1)
            image.segments.append(Segment(start, end, "LOAD", flags))
    image.constant = [
        (each["p_vaddr"], each["p_vaddr"] + each["p_memsz"])
        for each in elf.iter_segments("PT_GNU_RELRO")
    ]

    sections: list[Segment] = []
    for section in sorted(elf.iter_sections(), key=lambda each: each["sh_addr"]):
        start, size, flags = section["sh_addr"], section["sh_size"], section["sh_flags"]
        # Thread-local zeros take no room in the image.
        is_overlay = flags & _SHF_TLS and section["sh_type"] == "SHT_NOBITS"
        is_free = not sections or sections[-1].end <= start
        if (
            flags & _SHF_ALLOC
            and size
            and is_free
            and not is_overlay
            and around(image.regions, start)
        ):
            permissions = _permissions(True, flags & 1, flags & 4)
            sections.append(Segment(start, start + size, section.name, permissions))
    image.has_sections = bool(sections)
    image.segments = sections or image.segments
    image.constant += [s[:2] for s in sections if s.name in (".got", ".got.plt", ".got2", ".toc")]


def _modules(elf: Any) -> dict[str, str]:
    """The library of each import that has a version. No other names one."""
    needs, versions = (next(elf.iter_sections(f"SHT_GNU_{t}"), None) for t in ("verneed", "versym"))
    if needs is None or versions is None:
        return {}
    files = {aux["vna_other"]: need.name for need, auxes in needs.iter_versions() for aux in auxes}
    return {
        each.name: files[each["ndx"]] for each in versions.iter_symbols() if each["ndx"] in files
    }


def _read_fixups(image: Image, binary: Any, modules: dict[str, str]) -> None:
    # Each import's fixups, with a rank: calls go through the best.
    uses: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    fixups: list[tuple[Fixup, str | None]] = []
    memory = Memory(image)
    for relocation in binary.relocs:
        at, symbol, kind = relocation.rebased_addr, relocation.symbol, type(relocation).__name__
        if kind.endswith("NONE") or not memory.is_mapped(at):
            continue
        name, target = None, None
        if any(word in kind for word in _THREAD_FIXUPS):
            pass
        elif kind.endswith("COPY"):
            uses[symbol.name].append((-1, at))
        elif "IRELATIVE" in kind:
            # The slot gets whichever function this one chooses.
            target = image.add_start(relocation.addend)
        elif symbol is not None and symbol.is_import and symbol.name:
            name = symbol.name
            ranks = (rank for rank, word in enumerate(_SLOT_FIXUPS) if word in kind)
            uses[name].append((next(ranks, len(_SLOT_FIXUPS)), at))
        elif symbol is not None and symbol.name and any(word in kind for word in _SLOT_FIXUPS):
            target = image.pointers[at] = symbol.rebased_addr
            image.constant.append((at, at + image.word))
        else:
            value = binary.loader.memory.unpack_word(at)
            if "Mips" in kind or "RELATIVE" in kind.upper() or memory.is_mapped(value):
                target = image.pointers[at] = value
            if "Mips" in kind:
                image.constant.append((at, at + image.word))
        fixups.append((Fixup(at, image.word, target, _FIXUP_NAMES.get(kind, kind)), name))

    homes: dict[str, int] = {}
    for name, ranked in uses.items():
        (rank, address), *others = sorted(set(ranked))
        slots = tuple(at for other, at in others if 0 <= other < len(_SLOT_FIXUPS))
        is_slot = 0 <= rank < len(_SLOT_FIXUPS)
        image.imports.append(Import(address, name, modules.get(name), None, slots, is_slot))
        homes[name] = address
    for fixup, name in fixups:
        is_own = name is None or homes[name] == fixup.address
        image.fixups.append(fixup if is_own else fixup._replace(target=homes[name or ""]))
    write_pointers(image)


def _read_starts(image: Image, elf: Any, binary: Any) -> None:
    memory = Memory(image)
    if elf["e_entry"] and memory.is_mapped(elf["e_entry"]):
        image.entry_point = image.add_start(binary.entry)
    elif elf["e_type"] == "ET_EXEC" and memory.permits(0, "x"):
        image.entry_point = image.add_start(0)
    tags = {
        tag["d_tag"]: tag["d_val"]
        for segment in elf.iter_segments("PT_DYNAMIC")
        for tag in segment.iter_tags()
    }
    pointers = [tags.get("DT_INIT"), tags.get("DT_FINI")]
    for array in ("DT_PREINIT_ARRAY", "DT_INIT_ARRAY", "DT_FINI_ARRAY"):
        start = tags.get(array, 0)
        words = memory.read_some(start, min(tags.get(f"{array}SZ", 0), 1 << 20))
        pointers += [
            memory.integer(start + at, image.word) for at in range(0, len(words), image.word)
        ]
    for pointer in pointers:
        if pointer and memory.permits(pointer, "x"):
            image.add_start(pointer)

    if image.architecture == "X86":
        image.global_pointer = tags.get("DT_PLTGOT")
    elif image.architecture.startswith("MIPS"):
        table = tags.get("DT_PLTGOT") or next(
            (s.start for s in image.segments if s.name == ".got"), 0
        )
        image.global_pointer = table + _MIPS_GP_OFFSET if table else None
    elif image.architecture == "PPC64":
        table = next((s.start for s in image.segments if s.name == ".got"), 0)
        image.global_pointer = table + 0x8000 if table else None


def _read_unwind_table(image: Image, elf: Any, binary: Any) -> None:
    ranges = [(hint.addr, hint.size) for hint in binary.function_hints]
    for header in elf.iter_segments("PT_GNU_EH_FRAME") if not ranges else ():
        # Without sections, the table's index still tells where it is: four bytes, from themselves.
        memory, at = Memory(image), header["p_vaddr"]
        if memory.read_some(at, 2) == b"\x01\x1b":
            start = at + 4 + int.from_bytes(memory.read(at + 4, 4), image.endian, signed=True)
            if region := around(image.regions, start):
                data = region.data[start - region.start :]
                try:
                    ranges = parse_fde_ranges(data, start, image.word, image.endian == "little")
                except EhFrameParseError:
                    image.warnings.append("Its unwind table is damaged, and was not used.")
    image.extents += [Extent(start, start + size) for start, size in ranges if size]


def _dynamic_names(elf: Any) -> set[str] | None:
    """The symbols that other files can see. `None` if there is no fuller table to tell them from."""
    if next(elf.iter_sections("SHT_SYMTAB"), None) is None or elf["e_type"] == "ET_REL":
        return None
    return {each.name for table in elf.iter_sections("SHT_DYNSYM") for each in table.iter_symbols()}


def _read_symbols(image: Image, binary: Any, dynamic: set[str] | None) -> None:
    memory = Memory(image)
    defined = [
        each
        for each in binary.symbols
        if each.name
        and not each.is_import
        and not each.is_static
        and each.type != cle.SymbolType.TYPE_TLS_OBJECT
    ]
    image.embedded_data += _marked_data(image, defined)
    exports: dict[tuple[int, str], None] = {}
    seen: set[tuple[int, str]] = set()
    for each in sorted(defined, key=_rank):
        address, name = each.rebased_addr, each.name.partition("@")[0] or each.name
        is_function = each.is_function and memory.permits(address, "x")
        if name in ("_gp", "__global_pointer$") and not image.is_x86:
            image.global_pointer = address
        if name.startswith(("$", ".L")) or not memory.is_mapped(address):
            continue
        if is_function and image.is_arm:
            (image.thumb if address & 1 else image.arm).add(address & ~1)
            address &= ~1
        is_visible = each.is_export and not each.is_hidden
        if is_visible and (dynamic is None or name in dynamic):
            exports[address, name] = None
        if (address, name) not in seen:
            seen.add((address, name))
            is_label = each.type != cle.SymbolType.TYPE_OBJECT and memory.permits(address, "x")
            kind = "function" if is_function else "label" if is_label else "data"
            image.symbols.append(Symbol(address, name, kind, each.size))

    functions = {s.name: s.address for s in image.symbols if s.kind == "function"}
    for symbol in image.symbols:
        if symbol.kind == "function" and symbol.size:
            parent = (
                functions.get(symbol.name.partition(".cold")[0]) if ".cold" in symbol.name else None
            )
            image.extents.append(Extent(symbol.address, symbol.address + symbol.size, parent))
    copied = {each.address for each in image.imports}
    image.entries += [Entry(at, name, "export") for at, name in exports if at not in copied]


def _rank(symbol: Any) -> tuple[object, ...]:
    """Of several names for an address, the one that a programmer would have written is first."""
    is_typed = symbol.is_function or symbol.type == cle.SymbolType.TYPE_OBJECT
    underscores = len(symbol.name) - len(symbol.name.lstrip("_"))
    return not is_typed, symbol.is_local, underscores, len(symbol.name), symbol.name


def _marked_data(image: Image, symbols: list[Any]) -> Iterator[tuple[int, int]]:
    """ARM's tools mark where data begins among code with `$d`, and where code does with others."""
    marks = sorted(
        (s.rebased_addr, s.name[1]) for s in symbols if s.name[:2] in ("$a", "$t", "$x", "$d")
    )
    for (start, mark), (end, _) in zip(marks, [*marks[1:], (1 << 64, "")], strict=False):
        segment = around(image.segments, start)
        if mark == "d" and segment and "x" in segment.permissions:
            yield start, min(end, segment.end)
