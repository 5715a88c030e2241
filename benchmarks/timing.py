import statistics
import time
from collections.abc import Callable


def median_ms(step: Callable[[], object], seconds: float, calls: int = 1) -> float:
    """The median time of one call, over at least three batches of `calls` and at least `seconds`."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(calls):
            step()
        times.append(1e3 * (time.perf_counter() - start) / calls)
    return statistics.median(times)
