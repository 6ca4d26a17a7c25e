"""Ticks for an axis of dates, whose margins may run past the years that Python has."""

from datetime import UTC, tzinfo
from typing import Any

import matplotlib.dates
import numpy as np

dates: Any = matplotlib.dates  # it has no types

# These exist in every zone.
TICKED_DAYS = np.array(["0001-01-02", "9999-12-30"], "M8[D]")


class DateLocator(dates.AutoDateLocator):  # type: ignore[misc]
    """Matplotlib's date ticks, kept within the years 1 to 9999."""

    def __init__(self, zone: tzinfo | None) -> None:
        super().__init__(zone, minticks=3, maxticks=8)

    def __call__(self) -> list[float]:
        first, last = dates.date2num(TICKED_DAYS)
        view = np.clip(sorted(self.axis.get_view_interval()), [first, first + 1], [last - 1, last])
        try:
            ticks = self.tick_values(*dates.num2date(view, self.tz))
        except OverflowError:  # east of Greenwich, the year 1 starts before UTC's does
            ticks = DateLocator(UTC).tick_values(*dates.num2date(view, UTC))
        return [tick for tick in ticks if first <= tick <= last]
