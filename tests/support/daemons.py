"""The `vesica` command in a process of its own."""

import asyncio
import os
import re
import sys
from contextlib import asynccontextmanager

from support.beds import until

from vesica.daemon.settings import BrokerAddress


class Command:
    def __init__(self, process):
        self.process, self.output = process, ""
        self.reading = asyncio.create_task(self._read())

    async def _read(self):
        while data := await self.process.stdout.read(65536):
            self.output += data.decode(errors="replace")

    async def printed(self, pattern):
        await until(lambda: re.search(pattern, self.output) or self.reading.done())
        match = re.search(pattern, self.output)
        assert match, self.output
        return match

    async def broker(self):
        return BrokerAddress.parse((await self.printed(r"MQTT: (\S+),"))[1])

    async def ended(self, signal=None):
        if signal:
            self.process.send_signal(signal)
        await until(self.reading.done)
        return await self.process.wait()


@asynccontextmanager
async def vesica(*arguments, **environment):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "vesica", *map(str, arguments)),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        env=os.environ | {"VESICA_HTTP_PORT": "0", "VESICA_MQTT_PORT": "0"} | environment,
    )
    command = Command(process)
    try:
        yield command
    finally:
        if process.returncode is None:
            process.kill()
        await command.ended()
    assert "Traceback" not in command.output, command.output
