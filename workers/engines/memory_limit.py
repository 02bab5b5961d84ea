"""Ends the engine when it outgrows its memory limit.

An address-space limit would raise MemoryError, which angr swallows, going on with a part of the
answer. Exiting with a status that the worker knows is the honest way to fail.
"""

import os
import threading
import time

OUT_OF_MEMORY = 75


def enforce_memory_limit() -> None:
    """Does nothing unless the worker has set a limit."""
    megabytes = os.environ.get("IDACODE_ENGINE_MEMORY_MB")
    if megabytes:
        threading.Thread(target=_watch, args=(int(megabytes) << 20,), daemon=True).start()


def _watch(limit: int) -> None:
    time.sleep(0.25)
    # Imported here so that it costs the first answer nothing.
    import psutil

    process = psutil.Process()
    while process.memory_info().rss <= limit:
        time.sleep(0.25)
    os._exit(OUT_OF_MEMORY)
