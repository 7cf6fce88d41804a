"""A Bluetooth LE link: one characteristic to write, and one that notifies."""

import asyncio
import os
from contextlib import suppress

from bleak import BleakClient, BleakScanner
from bleak.backends.characteristic import BleakGATTCharacteristic
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData

from device.address import BleAddress
from device.errors import ScannerError, Trouble
from device.links.link import Link
from firmware_protocol.messages import BLE_SERVICE, BLE_TO_HOST, BLE_TO_SCANNER

SCAN_S = 3.0
CONNECT_TIMEOUT_S = 15.0
CALL_TIMEOUT_S = 2.0

# bleak lets through whatever the system's stack raises: its own errors, D-Bus's, OSError, EOFError.
_STACK_ERRORS = Exception


class _BluetoothLink(Link):
    _inlet: BleakGATTCharacteristic

    def __init__(self, address: BleAddress, device: BLEDevice) -> None:
        super().__init__(address)
        self._client = BleakClient(device, lambda _: self.connection_lost(), services=[BLE_SERVICE])

    async def connect(self) -> None:
        await self._client.connect()
        inlet = self._client.services.get_characteristic(BLE_TO_SCANNER)
        if inlet is None:
            raise LookupError("it lacks the scanner's characteristics")
        self._inlet = inlet
        await self._client.start_notify(BLE_TO_HOST, lambda _, data: self.data_received(data))

    async def write(self, data: bytes) -> None:
        try:
            size = self._inlet.max_write_without_response_size  # the client's `mtu_size` always says 23
            async with asyncio.timeout(CALL_TIMEOUT_S):
                for at in range(0, len(data), size):
                    await self._client.write_gatt_char(self._inlet, data[at : at + size], response=False)
        except _STACK_ERRORS:
            self.connection_lost()

    async def aclose(self) -> None:
        with suppress(_STACK_ERRORS):  # needed after a drop too, or each connection leaks a descriptor
            async with asyncio.timeout(CALL_TIMEOUT_S):
                await self._client.disconnect()


async def open_bluetooth(address: BleAddress) -> Link:
    """Scan afresh and use a new client, because the system forgets a device that has been away."""

    def is_target(device: BLEDevice, advertisement: AdvertisementData) -> bool:
        name = (advertisement.local_name or device.name or "").lower()
        return address.target.lower() in (device.address.lower(), name, name.rpartition(" ")[2])

    _choose_bus(address.bus)
    try:
        async with asyncio.timeout(SCAN_S + CALL_TIMEOUT_S):
            device = await BleakScanner.find_device_by_filter(is_target, SCAN_S, service_uuids=[BLE_SERVICE])
    except _STACK_ERRORS as error:
        raise _no_bluetooth(error) from error
    if device is None:
        raise ScannerError(Trouble.ABSENT, f"{address} is not in range; switch it on, or run `vesica scan`")
    link = _BluetoothLink(address, device)
    try:
        async with asyncio.timeout(CONNECT_TIMEOUT_S):
            await link.connect()
    except BaseException as error:
        await link.aclose()
        if not isinstance(error, _STACK_ERRORS):
            raise
        raise ScannerError(
            Trouble.ABSENT, f"{address} does not connect ({error!r}); bring it closer"
        ) from error
    return link


async def nearby(seconds: float, bus: str | None = None) -> list[tuple[BleAddress, str, int]]:
    """Each scanner that advertises: its address, its name and its signal in dBm."""
    _choose_bus(bus)
    try:
        async with asyncio.timeout(seconds + CALL_TIMEOUT_S):
            heard = await BleakScanner.discover(seconds, return_adv=True, service_uuids=[BLE_SERVICE])
    except _STACK_ERRORS as error:
        raise _no_bluetooth(error) from error
    return [
        (BleAddress(device.address, bus), said.local_name or "", said.rssi) for device, said in heard.values()
    ]


def _choose_bus(bus: str | None) -> None:
    if bus:
        os.environ["DBUS_SYSTEM_BUS_ADDRESS"] = f"unix:path={bus}"  # bleak has no other way to be told


def _no_bluetooth(error: Exception) -> ScannerError:
    cause = str(error.args[0]) if len(error.args) == 1 else type(error).__name__
    return ScannerError(Trouble.ABSENT, f"Bluetooth is not available ({cause}); switch it on, or use a cable")
