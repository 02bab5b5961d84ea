from types import SimpleNamespace

from . import program
from .state import state


class xrefblk_t:
    user = False

    def first_from(self, ea, flags):
        self._rest = [xref for xref in state.xrefs() if xref[0] == ea]
        return self.next_from()

    def first_to(self, ea, flags):
        self._rest = [x for x in state.xrefs() if x[1] == ea and not (flags & 1 and x[2] == 21)]
        return self.next_to()

    def next_from(self, *_):
        if not self._rest:
            return False
        self.frm, self.to, self.type = self._rest.pop(0)
        self.iscode = self.type >= 16
        return True

    next_to = next_from


def calc_switch_cases(ea, table):
    cases, targets = zip(*program.SWITCHES[ea][0], strict=True)
    return SimpleNamespace(cases=cases, targets=targets)
