"""Timing several ways of doing one job, fairly on a busy machine."""

import time
from collections.abc import Callable, Mapping


def interleaved(
    ways: Mapping[str, Callable[[], object]], repeats: int, rounds: int = 25
) -> dict[str, float]:
    """Seconds per call of each way. The ways take turns, and each one's best round counts."""
    best = dict.fromkeys(ways, float("inf"))
    for _ in range(rounds):
        for name, way in ways.items():
            start = time.perf_counter()
            for _ in range(repeats):
                way()
            best[name] = min(best[name], (time.perf_counter() - start) / repeats)
    return best


def report(work: str, figure: str, target: str = "", met: bool = True) -> None:
    verdict = f"{'met' if met else 'MISSED'}: {target}" if target else ""
    print(f"  {work:<54}{figure:>14}  {verdict}".rstrip())
