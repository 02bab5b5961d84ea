"""Entry points and exports."""

from typing import Any

from engines.angr.calls import answers
from engines.angr.database import Database


@answers("entries.all")
def all_entries(database: Database) -> list[dict[str, Any]]:
    return [{**entry._asdict(), "address": hex(entry.address)} for entry in database.image.entries]
