"""Whether data is good, as the checks that a page opens with."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Outcome: TypeAlias = Literal["fail", "inconclusive", "pass"]
_WORST_FIRST: tuple[Outcome, ...] = ("fail", "inconclusive", "pass")


@dataclass(frozen=True)
class Check:
    """`advice` is what to do about it. Backticks in it mark a command."""

    outcome: Outcome
    finding: str
    advice: str = ""


def worst_first(checks: list[Check]) -> list[Check]:
    return sorted(checks, key=lambda check: _WORST_FIRST.index(check.outcome))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
