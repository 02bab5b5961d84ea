"""A synthetic engine: it analyses nothing, and lists as many functions as it is told to.

It shows what the worker, the host and the sandbox do with a database larger than angr can make.
Only the growth benchmark puts this folder on PYTHONPATH, where Python runs it in angr's stead.
"""

import gc
import os
import sys
from typing import Any

BASE = 0x1_4000_0000
SIZE = 0x40


def function(index: int) -> dict[str, Any]:
    start = BASE + index * SIZE
    named = index % 10 == 0
    return {
        "address": hex(start),
        "name": f"module{index % 997}_handler_{index}" if named else f"sub_{start:X}",
        "chunks": [{"start": hex(start), "end": hex(start + 1 + index % SIZE)}],
        "named": named,
        "thunk": False,
        "library": False,
        "stub": False,
        "callCount": index % 7,
    }


def serve(count: int) -> None:
    from engines.wire import EngineError, Wire

    def dispatch(call: str, args: dict[str, Any]) -> Any:
        if call == "database.open":
            return {
                **{"format": "binary", "processor": "x86-64", "bitness": 64, "endian": "little"},
                **{"imageBase": hex(BASE), "entryPoint": None, "engineVersion": "synthetic"},
                **{"input": None, "warnings": [], "mark": None, "instance": None},
            }
        if call == "functions.all":
            return [function(index) for index in range(count)]
        if call in ("imports.all", "segments.all", "bytes.loaded"):
            return []
        if call == "database.save":
            return None
        raise EngineError("unsupported", f"The synthetic engine does not answer {call}.")

    # The collector would walk the growing list again and again.
    gc.disable()
    Wire().serve(dispatch)


# The installer runs Python too.
if sys.orig_argv[-1] == "engines.angr":
    serve(int(os.environ["IDACODE_SYNTHETIC_FUNCTIONS"]))
