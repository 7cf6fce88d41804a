"""An event loop that skips the time in which nothing happens, over real terminals, sockets and D-Bus.

Its clock moves only when this process has nothing to do and its child processes sleep, so a night of
time-outs passes in seconds, and a loaded machine cannot make one expire.
"""

import asyncio
import functools
import selectors
import time

import psutil

EPOCH_S = 1_800_000_000.0


class _Selector(selectors.PollSelector):  # poll, unlike epoll, makes a terminal deliver what was written
    def __init__(self):
        super().__init__()
        self.now_s, self.threads, self.children = 1000.0, 0, []

    def select(self, timeout=None):
        while not (ready := super().select(0)) and timeout != 0:
            if self.threads or timeout is None or any(map(_is_busy, self.children)):
                if ready := super().select(0.001):
                    break
            elif not (self.children and (ready := super().select(0))):
                self.now_s += timeout
                break
        return ready


def _is_busy(process):
    try:
        return process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    except psutil.NoSuchProcess:
        return False


class FastLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._skipper = _Selector()
        super().__init__(self._skipper)

    def time(self):
        return self._skipper.now_s

    def wait_for_children(self):
        """From now on, let no time pass while a program that this process has started is at work."""
        self._skipper.children = psutil.Process().children()

    def run_in_executor(self, executor, func, *args):
        def done(_):
            self._skipper.threads -= 1

        self._skipper.threads += 1
        future = super().run_in_executor(executor, func, *args)
        future.add_done_callback(done)
        return future


def wall_clock():
    """UTC as it passes on the running loop."""
    loop = asyncio.get_running_loop()
    return EPOCH_S + loop.time() if isinstance(loop, FastLoop) else time.time()


def run_fast(coroutine):
    errors = []
    with asyncio.Runner(loop_factory=FastLoop) as runner:
        runner.get_loop().set_exception_handler(lambda _, context: errors.append(context))
        result = runner.run(coroutine)
    assert not errors, f"the loop logged {errors}"
    return result


def fast(test):
    """Run an async test on a `FastLoop`."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        run_fast(test(*args, **kwargs))

    return run
