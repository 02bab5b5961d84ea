from . import program
from .state import BADADDR


class fixup_data_t:
    displacement = 0

    def calc_size(self):
        return 8

    def get_base(self):
        return 0

    def get_type(self):
        return 12


def get_next_fixup_ea(ea):
    return min((at for at in program.POINTERS if at > ea), default=BADADDR)


def get_fixup(fixup, source):
    fixup.off = program.POINTERS[source]
    return True
