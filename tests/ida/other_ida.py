"""Somebody else's IDA: `other_ida.py FILE gui | headless | old-plugin | no-plugin`."""

import sys
import threading

import ida_kernwin
import idapro
from behaviour.installation import record
from behaviour.state import state
from ida_nexus import _registry
from ida_nexus._session import NexusSession

path, kind = sys.argv[1:]
idapro.open_database(path, False)
state.steps = 0
state.names[0x1160] = ("theirs", False)
if kind == "old-plugin":
    _registry.PROTOCOL_VERSION = 3
if kind != "no-plugin":
    # As Hex-Rays' plugin does.
    NexusSession(backend="idalib" if kind == "headless" else "gui", managed=False).start(
        autoanalysis=False
    )
record(f"serving {kind}")
threading.Thread(target=lambda: (sys.stdin.read(), ida_kernwin.stop_serving())).start()
ida_kernwin.serve()
idapro.close_database(save=kind == "headless")
