"""A long kernel lets a signal's handler run, and passes on what that raises."""

import signal

import numpy as np
import pytest

from alcore._native.compiled import TUNED, check_signals, kernel


@kernel
def spin(left):
    clock = 0
    while left[0]:
        clock = check_signals(clock)
        left[0] -= 1


def test_a_signal_stops_a_kernel():
    def stop(*_):
        raise TimeoutError

    spin(np.ones(1, np.int64))
    left = np.array([10**10])
    before = signal.signal(signal.SIGVTALRM, stop)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        with pytest.raises(TimeoutError if TUNED else KeyboardInterrupt):
            spin(left)
    finally:
        signal.signal(signal.SIGVTALRM, before)
    assert 0 < left[0] < 10**10
