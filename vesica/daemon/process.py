"""What a long-running command needs of its process: one event loop, a log, and a clean stop."""

import asyncio
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress

DESCRIPTORS = 8192


def serve(main: Callable[[], Coroutine[None, None, None]]) -> None:
    """Run until Ctrl-C or SIGTERM, which cancel `main` once and let it tidy up."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on one frame's small arrays, threads only spin
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("vesica").setLevel(logging.INFO)
    logging.getLogger("mqtt").disabled = True  # the publisher says it in plainer words
    _allow_descriptors()
    # aiomqtt needs a selector loop, which is not the default on Windows.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        loop = runner.get_loop()
        task = loop.create_task(main())

        def stop(*_: object) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(lambda: task.cancelling() or task.cancel())

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(task)


def _allow_descriptors() -> None:
    """A bed needs about ten, and a shell may allow only 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = DESCRIPTORS if hard == resource.RLIM_INFINITY else min(DESCRIPTORS, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def free_or_any(port: int) -> int:
    """This port if it is free on loopback, or else 0, which takes any."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return 0
    return port
