def batch(batch):
    return 0
