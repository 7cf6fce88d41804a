"""The process: its beds, their publishers, the page and, if needed, the embedded broker."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack

from vesica.daemon.bed import Bed
from vesica.daemon.equipment import shared_model, source_for
from vesica.daemon.process import free_or_any
from vesica.daemon.settings import HTTP_PORT, MQTT_PORT, BedSettings, BrokerAddress, Settings
from vesica.mqtt.connection import Connector, topic
from vesica.mqtt.publisher import Publisher


async def run_ward(settings: Settings, started: Callable[[Sequence[Bed]], object] = lambda _: None) -> None:
    """Run until cancelled. With several beds, what goes wrong at one is that bed's alarm, and no more."""
    beds = [_bed(each) for each in settings.each_bed()]
    alone = len(beds) == 1
    async with AsyncExitStack() as stack:
        for bed in beds:
            stack.callback(bed.close)
        if alone and beds[0].settings.bed:
            await beds[0].open(beds[0].settings.bed)
        addresses = await _brokers(beds, settings, stack)
        publishers = [
            Publisher(bed, Connector(at, bed.settings)) for bed, at in zip(beds, addresses, strict=True)
        ]
        work = [bed.run(alone) for bed in beds] + [publisher.run(alone) for publisher in publishers]
        tasks = [asyncio.create_task(each) for each in work]
        stack.push_async_callback(_stop, tasks)
        for address in dict.fromkeys(addresses):
            print(
                f"MQTT: {address}, topics {topic((alone and beds[0].settings.bed) or '+', '#')}", flush=True
            )
        print(f"Recordings: {beds[0].recording_path or beds[0].settings.data_dir}", flush=True)
        print(f"Page: {await _page(beds, settings, stack)}", flush=True)
        started(beds)
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()


def _bed(settings: BedSettings) -> Bed:
    model = shared_model(settings.model)
    return Bed(settings, model, source_for(settings, model))


async def _brokers(beds: Sequence[Bed], settings: Settings, stack: AsyncExitStack) -> list[BrokerAddress]:
    urls = [bed.settings.broker for bed in beds]
    if all(urls):
        return [BrokerAddress.parse(str(url)) for url in urls]
    from vesica.mqtt.broker import embedded_broker

    port = MQTT_PORT if settings.mqtt_port is None else settings.mqtt_port
    embedded = await stack.enter_async_context(embedded_broker(port))
    return [BrokerAddress.parse(url) if url else embedded for url in urls]


async def _page(beds: Sequence[Bed], settings: Settings, stack: AsyncExitStack) -> str:
    from vesica.page.server import serve_page

    port = free_or_any(HTTP_PORT) if settings.http_port is None else settings.http_port
    token = settings.http_token.get_secret_value() if settings.http_token else None
    return await stack.enter_async_context(serve_page(beds, host=settings.http_host, port=port, token=token))


async def _stop(tasks: Sequence[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
