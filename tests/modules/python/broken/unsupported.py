def size(items: set[int]) -> int:
    return len(items)
