import re

from .ida_ua import print_operand as _print_operand
from .state import state


def tag_remove(text):
    return re.sub(r"\x01\([0-9A-F]{16}|[\x01\x02].", "", text, flags=re.S)


def generate_disasm_line(ea, flags):
    mnemonic, *operands = state.form(ea)
    line = f"{mnemonic:8}" + ", ".join(_print_operand(ea, n, 0, None) for n in range(len(operands)))
    comment = state.comments.get((ea, False))
    return f"{line} \x01\x02; {comment}\x02\x02" if comment else line
