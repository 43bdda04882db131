def _load() -> int:
    return int("many")


LIMIT = _load()
