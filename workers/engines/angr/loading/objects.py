"""Object files, which have no addresses until cle lays them out and applies their fixups."""

from io import BytesIO
from typing import Any

import cle

from engines.angr.image import Entry, Fixup, Image, Import, Region, Segment, Symbol
from engines.angr.loading.processors import processor_of
from engines.angr.ranges import around

# High enough that few constants look like addresses.
OBJECT_BASE = 0x800_0000


def load_coff(content: bytes, _options: dict[str, str]) -> Image:
    loader = cle.Loader(BytesIO(content), main_opts={"backend": "COFF", "base_addr": OBJECT_BASE})
    binary: Any = loader.main_object
    image = processor_of(binary.arch).image("coff", binary.mapped_base, True)
    read_object(image, loader)
    for each in binary.symbols:
        segment = around(image.segments, each.rebased_addr)
        if segment and not each.is_import and not each.name.startswith((".", "$", "@")):
            kind = "function" if each.is_function else "data"
            name = undecorated(each.name, image)
            image.symbols.append(Symbol(each.rebased_addr, name, kind, 0))
            if each.is_export:
                image.entries.append(Entry(each.rebased_addr, name, "export"))
    return image


def undecorated(name: str, image: Image) -> str:
    """Without the underscore that Mach-O and 32-bit Windows put before each of C's names."""
    decorates = image.format == "macho" or (image.is_windows and image.bitness == 32)
    return name.removeprefix("_") if decorates else name


def read_object(image: Image, loader: cle.Loader) -> None:
    """Everything but its symbols. What it imports gets a made-up address, in `extern`."""
    binary: Any = loader.main_object
    image.is_object = True
    for section in sorted(binary.sections, key=lambda each: each.vaddr):
        start, size = section.vaddr, section.memsize
        is_free = not image.regions or image.regions[-1].end <= start
        if size and is_free and getattr(section, "occupies_memory", True):
            is_empty = section.only_contains_uninitialized_data
            data = b"" if is_empty else loader.memory.load(start, size)
            permissions = (
                f"r{'w' if section.is_writable else '-'}{'x' if section.is_executable else '-'}"
            )
            image.regions.append(
                Region(start, start + size, data, None if is_empty else section.offset)
            )
            image.segments.append(Segment(start, start + size, section.name, permissions))

    imports: dict[str, int] = {}
    for relocation in binary.relocs:
        at, meant = relocation.rebased_addr, relocation.resolvedby
        if not around(image.regions, at):
            continue
        if meant is not None and meant.owner is not binary:
            imports[meant.name] = meant.rebased_addr
        segment = around(image.segments, at)
        target, size = None if meant is None else meant.rebased_addr, 4
        if segment and "x" not in segment.permissions and at + image.word <= segment.end:
            value = loader.memory.unpack_word(at)
            if around(image.regions, value):
                target = image.pointers[at] = value
            size = image.word if value == target else 4
        image.fixups.append(Fixup(at, size, target, type(relocation).__name__))

    if imports:
        externs = loader.extern_object
        start, end = externs.min_addr, max(imports.values()) + image.word
        image.regions.append(Region(start, end, b"", None))
        image.segments.append(Segment(start, end, "extern", "rw-"))
    for name, address in imports.items():
        is_slot = name.startswith("__imp_")
        name = undecorated(name.removeprefix("__imp_"), image)
        image.imports.append(Import(address & ~image.is_arm, name, None, None, (), is_slot))
