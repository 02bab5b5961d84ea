def get_sreg(ea, rg):
    return 1
