"""What the reader has to tell the table's owner, and help in wording it."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Notes:
    warnings: list[str] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)

    def warn(self, sentence: str) -> None:
        if sentence not in self.warnings:
            self.warnings.append(sentence)

    def drop(self, reason: str, rows: int) -> None:
        if rows:
            self.dropped[reason] = self.dropped.get(reason, 0) + int(rows)


def counted(count: int, noun: str, plural: str = "") -> str:
    """
    >>> counted(1, "row"), counted(1200, "class", "classes")
    ('1 row', '1,200 classes')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Iterable[str], most: int = 5) -> str:
    """
    >>> listed("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    words = list(words)
    shown = ", ".join(f"'{word[:60]}'" for word in words[:most])
    return shown if len(words) <= most else f"{shown} and {len(words) - most:,} more"
