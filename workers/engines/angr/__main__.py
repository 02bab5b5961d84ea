"""The angr engine. It imports angr only for a call that needs it, since that takes seconds."""

from typing import Any

from engines.angr.calls import find_handler
from engines.angr.database import Database
from engines.wire import EngineError, Wire

wire = Wire()
database: Database | None = None


def dispatch(call: str, args: dict[str, Any]) -> Any:
    global database
    if call == "database.open":
        database = Database(args["path"], args["load"], args["directory"], wire.progress)
        return database.describe()
    if database is None:
        raise EngineError("internal", f"{call} came before database.open.")
    if call == "database.save":
        # Each analysis is written as soon as it is made.
        return None
    return find_handler(call)(database, **args)


wire.serve(dispatch)
