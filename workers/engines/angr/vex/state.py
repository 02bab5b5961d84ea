"""What is known of the registers and the stack at one point of a function."""

from dataclasses import dataclass


class Imported(int):
    """An import's own address, which only the dynamic linker knows. It holds the import's slot."""

    __slots__ = ()


class Stacked(int):
    """An address on the stack. The stack pointer starts at a made-up number, to align like one."""

    __slots__ = ()


ENTRY_SP = Stacked(0xD3A5_0000)
# Where the stack pointer is put when its distance from the entry's is lost.
LOST_SP = Stacked(0xC3A5_0000)
_LARGEST_FRAME = 0x400_0000


def frame_offset(address: int | None) -> int | None:
    """From the stack pointer at the function's entry, if it is in that frame."""
    if type(address) is Stacked and abs(address - ENTRY_SP) < _LARGEST_FRAME:
        return address - ENTRY_SP
    return None


@dataclass(slots=True)
class State:
    """Whatever is missing is unknown."""

    registers: dict[int, int]
    # Each slot's value and size.
    stack: dict[int, tuple[int, int]]
    # Slots from here up may be changed through a pointer that was given away.
    escaped: int = 1 << 64

    def copy(self) -> "State":
        return State(self.registers.copy(), self.stack.copy(), self.escaped)

    def meet(self, other: "State") -> bool:
        """Keeps what both agree on, and tells whether that is less than before."""
        before = len(self.registers), len(self.stack), self.escaped
        self.registers = dict(self.registers.items() & other.registers.items())
        if self.stack:
            self.stack = dict(self.stack.items() & other.stack.items())
        self.escaped = min(self.escaped, other.escaped)
        return before != (len(self.registers), len(self.stack), self.escaped)

    def store(self, address: int, size: int, value: int | None) -> None:
        stack = self.stack
        if stack:
            for at in range(address - 7, address + size):
                if at in stack and at + stack[at][1] > address:
                    del stack[at]
        if value is not None:
            stack[address] = (value, size)

    def forget_escaped(self, spilled: int | None) -> None:
        """`spilled` is a value that only the compiler stores, so nothing points to its slot."""
        if self.stack and max(self.stack) >= self.escaped:
            slots = self.stack.items()
            self.stack = {at: slot for at, slot in slots if at < self.escaped or slot[0] == spilled}
