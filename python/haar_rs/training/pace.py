"""How a piece of training reports its progress, and learns that its time is up."""

import math
import time
from collections.abc import Callable


class Pace:
    def __init__(self, seconds: float = math.inf, show: Callable[[float], object] = float) -> None:
        self._deadline, self._show = time.monotonic() + seconds, show
        self.remark = ""
        """Why the piece ended before its planned length, if it did."""

    def goes_on(self, share_done: float) -> bool:
        self._show(share_done)
        if share_done < 1 and time.monotonic() > self._deadline:
            self.remark = "the time budget ran out"
        return not self.remark
