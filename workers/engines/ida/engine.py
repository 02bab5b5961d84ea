"""Answers the worker's calls. All but these few go straight to the adapter."""

import threading
import time
from collections.abc import Callable
from typing import Any

from engines.ida.assembler import assemble_at
from engines.ida.connection import NEVER, Connection
from engines.ida.opening import open_database
from engines.ida.script import run_script
from engines.wire import EngineError

# How long `pseudocode.many` keeps its turn.
TURN_SECONDS = 2.0


class Engine:
    def __init__(self, progress: Callable[[str, float | None], None]) -> None:
        self._progress = progress
        self._connection: Connection | None = None
        self._cancelled = threading.Event()

    def dispatch(self, call: str, args: dict[str, Any]) -> Any:
        self._cancelled.clear()
        if call == "database.open":
            return open_database(args, self._connected, lambda text: self._progress(text, None))
        connection = self._connection
        if connection is None:
            raise EngineError("internal", f"{call} came before database.open.")
        if call == "database.save":
            return connection.save()
        if call == "instructions.assemble":
            return assemble_at(connection, **args)
        if call == "database.script":
            return run_script(connection, **args)
        if call in ("pseudocode.one", "pseudocode.tree"):
            connection.ask("analysis.finish")
            return _decompile(connection, call, **args)
        if call == "pseudocode.many":
            return self._decompile_many(connection, **args)
        return connection.ask(call, **args)

    def interrupt(self) -> None:
        self._cancelled.set()
        if self._connection:
            self._connection.handle.cancel_active()

    def close(self) -> None:
        """After its last lease a headless IDA saves and exits; the next open must not race that."""
        if self._connection:
            self._connection.handle.close(wait_for_database=True)

    def _connected(self, connection: Connection) -> None:
        self._connection = connection

    def _decompile_many(
        self, connection: Connection, addresses: list[str], seconds: float
    ) -> list[dict[str, Any]]:
        connection.ask("analysis.finish")
        done: list[dict[str, Any]] = []
        started = time.monotonic()
        for address in addresses:
            if self._cancelled.is_set():
                raise EngineError("cancelled", "The call was cancelled.")
            try:
                done.append(_decompile(connection, "pseudocode.one", address, seconds))
            except EngineError as error:
                if error.code not in ("decompile_failed", "timeout", "not_found"):
                    raise
                done.append({"address": address, "lines": [], "error": str(error)})
            if time.monotonic() - started > TURN_SECONDS:
                break
        self._progress("Decompiling", len(done) / max(len(addresses), 1))
        return done


def _decompile(connection: Connection, call: str, address: str, seconds: float) -> Any:
    message = f"Decompiling {address} took more than {seconds:g} s. Read its disassembly instead."
    # IDA 9.5 keeps to the limit by itself, so it gets a second more; 9.4 can only be cancelled.
    with connection.time_limit(min(seconds + 1, NEVER), message):
        return connection.ask(call, address=address, seconds=seconds)
