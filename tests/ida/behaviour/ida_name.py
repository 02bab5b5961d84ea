import re

from .state import BADADDR, state


def _listed():
    return sorted(state.names)


def get_nlist_size():
    return len(state.names)


def get_nlist_ea(index):
    return _listed()[index]


def get_nlist_name(index):
    return state.name(_listed()[index])


def get_name(ea):
    return state.name(ea)


def get_ea_name(ea, flags):
    return state.name(ea)


def get_name_ea(origin, name):
    if generated := re.fullmatch(r"sub_([0-9A-F]+)", name):
        return int(generated[1], 16)
    return next((ea for ea, (own, _) in state.names.items() if own == name), BADADDR)


def is_ident(name):
    return bool(re.fullmatch(r"[A-Za-z_.$?@][\w.$?@:]*", name))


def is_uname(name):
    return is_ident(name) and not re.fullmatch(r"(sub|loc)_.*|[er]ax", name)


def set_name(ea, name, flags):
    if not name:
        state.names.pop(ea, None)
        return True
    if get_name_ea(BADADDR, name) not in (BADADDR, ea) or not is_uname(name):
        return False
    # SN_AUTO
    state.names[ea] = (name, bool(flags & 0x20))
    return True


def demangle_name(name, mask, request):
    return "dispatch(int)" if name == "_Z8dispatchi" else None
