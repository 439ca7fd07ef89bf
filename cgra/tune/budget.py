"""One loop's time limit, which all of its builds share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from cgra.mapper.answer import WORK_PER_SECOND, MapOptions

# Work is counted in the mapper's nominal seconds, so that a busy machine decides the same way.
# The work runs out at this share of the limit, which a machine three times slower still keeps.
_SHARE_OF_TIME_LIMIT = WORK_PER_SECOND
# A search leaves this share of the clock, and a later build gets it whatever is left.
_RESERVE = 0.1


class Budget:
    """The time and the counted `work` that one loop has used, over all the plans it is built by."""

    def __init__(self, time_limit: float) -> None:
        self.time_limit = time_limit
        self.work = 0.0
        self._deadline = time.monotonic() + time_limit
        self._seconds_at_pause = time_limit
        self._most_work = time_limit * _SHARE_OF_TIME_LIMIT

    @contextmanager
    def running(self) -> Iterator[None]:
        """Between builds the clock stands still, since other loops and the simulator have it."""
        self._deadline = time.monotonic() + self._seconds_at_pause
        try:
            yield
        finally:
            self._seconds_at_pause = self._deadline - time.monotonic()

    @property
    def seconds_left(self) -> float:
        """The time for optional work, which must leave the reserve alone."""
        return self._deadline - time.monotonic() - self.time_limit * _RESERVE

    @property
    def work_left(self) -> float:
        return self._most_work - self.work

    @contextmanager
    def limited_to(self, work: float) -> Iterator[None]:
        """For a while, at most so much further work is left."""
        whole = self._most_work
        self._most_work = min(whole, self.work + work)
        try:
            yield
        finally:
            self._most_work = whole

    def for_first_mapping(self, options: MapOptions) -> MapOptions:
        """The options of the call that a build cannot do without.

        While little is spent they are the user's own, so that caches and logs know them again.
        """
        limit = self.time_limit
        reserve = limit * _RESERVE
        seconds = self._deadline - time.monotonic()
        whole = limit * WORK_PER_SECOND if options.work is None else options.work
        work = min(whole, max(self.work_left, reserve * WORK_PER_SECOND))
        if work == whole and seconds > limit - reserve:
            return options
        return replace(options, time_limit=round(max(seconds, reserve), 3), work=work)
