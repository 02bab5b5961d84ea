"""How the API spells what a segment allows."""


def permissions(writable: object, executable: object, readable: object = True) -> str:
    return ("r" if readable else "-") + ("w" if writable else "-") + ("x" if executable else "-")
