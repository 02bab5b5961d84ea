"""Functions and their blocks."""

from collections import Counter
from typing import Any

from engines.angr.calls import answers
from engines.angr.database import Database
from engines.angr.index import Function
from engines.angr.ranges import to_wire

# On Apple's ARM, the arguments after a variadic function's fixed ones skip the other registers.
_AARCH64_REGISTERS = 8
_FIXED_ARGUMENTS = {
    name: count
    for count, names in {
        1: "printf scanf warn warnx NSLog",
        2: "fprintf sprintf asprintf dprintf fscanf sscanf syslog err errx open fcntl ioctl",
        3: "snprintf openat",
        4: "__sprintf_chk",
        5: "__snprintf_chk",
    }.items()
    for name in names.split()
}


@answers("functions.all")
def all_functions(database: Database) -> list[dict[str, Any]]:
    return [_row(database, function) for function in database.index.functions.values()]


@answers("functions.at")
def functions_at(database: Database, addresses: list[str]) -> list[dict[str, Any] | None]:
    found = map(database.index.function_at, (int(address, 16) for address in addresses))
    return [function and _row(database, function) for function in found]


@answers("functions.blocks")
def blocks(database: Database, address: str) -> list[dict[str, Any]]:
    function = database.function(int(address, 16))
    index = database.index
    parts = sorted(function.blocks)
    # The lifter also ends a block at a call, at a length, and around an instruction that repeats.
    jumps = {
        block.start: {
            xref.target for xref in index.xrefs.leaving([block[:2]]) if xref.kind == "jump"
        }
        for block in parts
    }
    entered = Counter(target for targets in jumps.values() for target in targets)
    rows: list[dict[str, Any]] = []
    runs_on = None
    for block in parts:
        successors = [to for to in block.successors if to == block.end or to in jumps[block.start]]
        joins = (
            block.start == runs_on and not entered[block.start] and block.start != function.address
        )
        start = rows.pop()["start"] if joins else hex(block.start)
        rows.append(
            {
                "start": start,
                "end": hex(block.end),
                "successors": [hex(each) for each in successors],
                "unresolved": block.exit == "unresolved",
            }
        )
        only_falls = successors == [block.end] and not jumps[block.start]
        runs_on = block.end if only_falls and block.exit in ("flow", "call") else None
    return rows


@answers("functions.arguments")
def arguments(database: Database, callee: str, sites: list[str]) -> list[list[str | None]]:
    index, address = database.index, int(callee, 16)
    function = index.functions.get(address)
    imported = database.image.import_at.get(
        function.slot if function and function.slot else address
    )
    stubs = (
        [f.address for f in index.functions.values() if f.slot == imported.address]
        if imported
        else []
    )
    typed = [address, *stubs, *([imported.address] if imported else [])]
    count = max(6, *(database.parameter_counts.get(each, 0) for each in typed))
    is_apple = database.image.format == "macho" and database.image.architecture == "AARCH64"
    fixed = _FIXED_ARGUMENTS.get(imported.name) if imported and is_apple else None
    rows: list[list[str | None]] = []
    for site in sites:
        values = [*index.arguments.get(int(site, 16), ()), *[None] * (count + _AARCH64_REGISTERS)]
        if fixed is not None:
            del values[fixed:_AARCH64_REGISTERS]
        rows.append([None if value is None else hex(value) for value in values[:count]])
    return rows


def function_reference(database: Database, address: int) -> dict[str, Any]:
    return {"address": hex(address), "name": database.names.stored(address) or f"sub_{address:X}"}


def _row(database: Database, function: Function) -> dict[str, Any]:
    return {
        **function_reference(database, function.address),
        "chunks": [to_wire(*chunk) for chunk in function.chunks],
        "named": database.names.stored(function.address) is not None,
        "thunk": function.thunk is not None,
        # angr has no signatures to know a library's code by.
        "library": False,
        "stub": function.stub,
        "callCount": function.call_count,
    }
