"""The names of a proto enum's values."""

from typing import Any


class Names(dict[int, Any]):
    """An enum's names without their prefix. A value from a newer server reads as "unknown"."""

    def __init__(self, enum: Any) -> None:
        prefix = enum.Name(0).removesuffix("UNSPECIFIED")
        super().__init__(
            {number: name.removeprefix(prefix).lower() if number else None for name, number in enum.items()}
        )

    def __missing__(self, number: int) -> str:
        return "unknown"
