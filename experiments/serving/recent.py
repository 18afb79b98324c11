"""A cache for keys that callers choose."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(dict[K, V | None]):
    """Holds up to twice `size`. What is in use outlasts any number of keys that come once.

    Look keys up with brackets, which give None for one that it lacks. Threads share it without a
    lock: at worst a value is made twice.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._old: dict[K, V | None] = {}

    def __missing__(self, key: K) -> V | None:
        value = self._old.get(key)
        return None if value is None else self.put(key, value)

    def put(self, key: K, value: V) -> V:
        if len(self) >= self._size:
            self._old = self.copy()
            self.clear()
        self[key] = value
        return value
