from .state import state


def get_entry_qty():
    return len(state.entries)


def get_entry_ordinal(index):
    return state.entries[index][0]


def get_entry(ordinal):
    return ordinal


def get_entry_name(ordinal):
    return dict(state.entries)[ordinal]


def get_entry_forwarder(ordinal):
    return None


def add_entry(ordinal, ea, name, makecode, flags):
    state.entries.append((ea, name))
    state.names[ea] = (name, False)
    return True
