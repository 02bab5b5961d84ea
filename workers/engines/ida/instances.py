"""The databases that are open in any IDA that runs ida-nexus."""

from typing import Any

from ida_nexus import InstanceState, discover_databases, reachable_path


def list_instances() -> list[dict[str, Any]]:
    return [
        {
            "path": reachable_path(found.instance),
            "database": found.instance.idb_path,
            "pid": found.instance.pid,
            "gui": found.instance.backend == "gui",
            "fault": None if found.state is InstanceState.READY else found.detail or "no answer",
        }
        for found in discover_databases()
    ]
