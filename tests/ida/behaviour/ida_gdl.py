from .state import state


class BasicBlock:
    def __init__(self, id, bb, fc):
        self.id, self._chart = id, fc
        self.start_ea, self.end_ea = fc._spans[id]
        mnemonic, *operands = state.form(state.head(self.end_ea - 1))
        # fcb_indjump
        self.type = int(mnemonic == "jmp" and operands[0].type != "near")

    def succs(self):
        last = state.head(self.end_ea - 1)
        targets = {to for source, to, kind in state.xrefs() if source == last and kind > 17}
        return [block for block in self._chart if block.start_ea in targets]


class FlowChart:
    def __init__(self, f, bounds, flags):
        self._spans = []
        for start, end in [(f.start_ea, f.end_ea), *f.tails]:
            for ea in sorted(ea for ea in state.items if start <= ea < end):
                after = ea + state.items[ea][1]
                if after == end or state.form(ea)[0] in ("jmp", "retn"):
                    self._spans.append((start, after))
                    start = after
        self.size = len(self._spans)

    def __getitem__(self, index):
        return BasicBlock(index, None, self)
