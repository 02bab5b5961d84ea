from .state import state


def split_sreg_range(ea, rg, value, tag, silent):
    state.thumb_from = ea
    return True


def get_sreg(ea, rg):
    return int(ea >= state.thumb_from)
