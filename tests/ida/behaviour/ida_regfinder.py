from . import program
from .state import state


def find_reg_value(ea, reg):
    if state.processor == "metapc":
        raise RuntimeError("The processor module does not support a register tracker")
    return program.TRACKED.get((ea, reg))
