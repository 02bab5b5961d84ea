"""Says why ida-nexus could not open a database, and what to do."""

import re
from importlib.metadata import version

from ida_nexus import (
    AmbiguousDatabaseError,
    DatabaseBusyError,
    NoDatabaseInstanceError,
    WorkerStartError,
)

OR_ANGR = "or pass --engine angr"
# Before 9.4, the worker may also fail on the missing function that it serves with.
TOO_OLD = re.compile(r"requires IDA \d|has no attribute '(stop_serving|serve)'")
NO_LICENCE = re.compile(r"\blicen[cs]e\b", re.IGNORECASE)


def protocol_differs(error: Exception) -> bool:
    return "unsupported protocol version" in str(error)


def lost_registration(error: Exception) -> bool:
    """A scan for instances can sweep away the lock of one that is registering, which then ends."""
    gave_up = "\n[ida-nexus] http://" in str(error) and "exited with status 0" in str(error)
    return gave_up or "[ida-nexus] timed out acquiring lock" in str(error)


def explain(error: Exception, path: str, ida_directory: str | None, owner: int | None) -> str:
    """`owner` is the process id of the IDA that shares this database, if one does."""
    if isinstance(error, NoDatabaseInstanceError):
        return f"IDA was not found. Pass --ida-dir DIR or set IDADIR, {OR_ANGR}."
    if isinstance(error, AmbiguousDatabaseError):
        return "more than one IDA has it open. Name the .i64 that you mean, or close the others."
    if isinstance(error, DatabaseBusyError):
        return _why_held(error, owner)
    if isinstance(error, WorkerStartError):
        return _why_not_started(str(error), path, ida_directory)
    return f"{' '.join(str(error).split())}. Run idacode doctor, {OR_ANGR}."


def _why_held(error: DatabaseBusyError, owner: int | None) -> str:
    if versions := re.search(r"protocol version (\d+); expected (\d+)", str(error)):
        theirs, ours = map(int, versions.groups())
        older = "the plugin (uvx ida-hcli plugin upgrade ida-nexus)" if theirs < ours else "idacode"
        return (
            f"it is open in an IDA (process {owner}) whose ida-nexus speaks protocol {theirs}, and "
            f"ours ({version('ida-nexus')}) speaks {ours}. Update {older}, or close it there."
        )
    if owner is None:
        return (
            "it is open in an IDA that does not share it. Close it there, or install Hex-Rays' "
            "plugin (uvx ida-hcli plugin install ida-nexus) and restart that IDA."
        )
    return (
        f"it is open in an IDA (process {owner}) that does not answer. Try again when it is idle."
    )


def _why_not_started(report: str, path: str, ida_directory: str | None) -> str:
    status, _, log = report.partition("\n\n")
    # Nexus' own records and tracebacks hold paths, which may contain any word.
    lines = [
        line.removeprefix("[ida-nexus] ").strip()
        for line in log.splitlines()
        if line.strip() and not line.startswith(("[ida-nexus] {", " ", "Traceback"))
    ]
    if any(TOO_OLD.search(line) for line in lines):
        return (
            f"the IDA in {ida_directory} is older than 9.4. Name a newer one with --ida-dir, "
            f"{OR_ANGR}."
        )
    if complaint := next((x for x in lines if NO_LICENCE.search(x.replace(path, ""))), None):
        return (
            f"IDA has no usable licence ({complaint[:200]}). Start IDA once by hand to set it up "
            f"and accept its terms, {OR_ANGR}."
        )
    last = f": {lines[-1][:300]}" if lines else ""
    return (
        f"IDA did not load it ({status}{last}). Check the load options and run idacode doctor, "
        f"{OR_ANGR}."
    )
