"""A virtual BlueZ with one scanner in range, on a private D-Bus, so that the real bleak runs."""

import asyncio
import hashlib
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from firmware_protocol.messages import BLE_SERVICE, BLE_TO_HOST, BLE_TO_SCANNER
from simulators.scanner.links.port import HOST_GONE_S, Port, Receiver

_BUS_CONFIG = """<busconfig>
  <listen>unix:path={socket}</listen> <auth>EXTERNAL</auth>
  <policy context="default">
    <allow own="*"/> <allow send_destination="*"/> <allow receive_sender="*"/>
  </policy>
</busconfig>"""
_ADAPTER = "/org/bluez/hci0"
_DEVICE, _CHARACTERISTIC = "org.bluez.Device1", "org.bluez.GattCharacteristic1"
_OBJECT_MANAGER = "org.freedesktop.DBus.ObjectManager"
_ADVERTISE_EVERY_S = 0.1
_SIGNATURES: dict[type, str] = {bool: "b", str: "s", list: "as", int: "n", bytes: "ay"}


class BluezPort(Port):
    mtu = 23
    """Bluetooth's smallest, unless changed before a host connects. A packet carries 3 bytes fewer."""

    def __init__(self, receive: Receiver, serial_number: str) -> None:
        super().__init__(receive)
        self.is_connected = False
        """Whether a host has subscribed."""
        self._name = f"Vesica {serial_number}"
        self._mac = (b"\xc0" + hashlib.sha256(serial_number.encode()).digest()[:5]).hex(":").upper()
        self._device = f"{_ADAPTER}/dev_{self._mac.replace(':', '_')}"
        self._service = f"{self._device}/service0010"
        self._outlet = f"{self._service}/char0013"
        self._loop = asyncio.get_running_loop()
        self._bus: MessageBus | None = None
        self._objects: dict[str, dict[str, dict[str, Variant]]] = {}
        self._is_in_range = self._is_scanning = False
        self._heard_s = 0.0

    async def _open(self) -> None:
        program = shutil.which("dbus-daemon")
        if program is None:
            raise OSError(
                "virtual Bluetooth needs the program dbus-daemon; install dbus, or use another link"
            )
        folder = Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="vesica-")))
        self.socket = folder / "bus"
        (folder / "bus.conf").write_text(_BUS_CONFIG.format(socket=self.socket))
        command = [program, "--nofork", "--print-address", f"--config-file={folder / 'bus.conf'}"]
        # Its own session keeps Ctrl-C from ending the bus before the host has stopped the current.
        daemon = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
        )
        self._resources.enter_context(daemon)
        self._resources.callback(daemon.terminate)
        assert daemon.stdout
        announced = await asyncio.to_thread(daemon.stdout.readline)
        if not announced:
            raise OSError(f"dbus-daemon did not start in {folder}; set TMPDIR to a short, plain path")
        self.address = f"ble:{self._mac},bus={self.socket}"
        await self.appear()
        self._resources.push_async_callback(self.vanish)
        self._resources.callback(asyncio.create_task(self._radio()).cancel)
        await self.plug()

    async def appear(self) -> None:
        """Start BlueZ, which then knows no device."""
        self._objects, self._is_scanning = {}, False
        bus = await MessageBus(bus_address=f"unix:path={self.socket}").connect()
        bus.add_message_handler(self._answer)
        await bus.request_name("org.bluez")
        self._bus = bus
        self._add(_ADAPTER, "org.bluez.Adapter1", Powered=True, Roles=["central"])

    async def vanish(self) -> None:
        """End BlueZ as a crash does, with no word to its clients."""
        bus, self._bus, self.is_connected = self._bus, None, False
        if bus:
            bus.disconnect()
            with suppress(EOFError, OSError):
                await bus.wait_for_disconnect()  # type: ignore[no-untyped-call]

    async def plug(self, renamed: bool = False) -> None:
        self._is_in_range = True

    async def unplug(self) -> None:
        self._is_in_range = False
        self._disconnect()
        self._remove(self._device)  # the system forgets a device that is away

    def send(self, data: bytes) -> None:
        if self.is_connected:
            for at in range(0, len(data), self.mtu - 3):
                self._change(self._outlet, _CHARACTERISTIC, Value=data[at : at + self.mtu - 3])

    async def _radio(self) -> None:
        while True:
            await asyncio.sleep(_ADVERTISE_EVERY_S)
            if self._service in self._objects:  # connected, so it does not advertise
                if self._loop.time() > self._heard_s + HOST_GONE_S:
                    self._disconnect()
            elif self._is_in_range and self._is_scanning:
                if self._device not in self._objects:
                    names = {
                        "Address": self._mac,
                        "Name": self._name,
                        "Alias": self._name,
                        "Adapter": _ADAPTER,
                    }
                    self._add(
                        self._device,
                        _DEVICE,
                        **names,
                        UUIDs=[BLE_SERVICE],
                        Connected=False,
                        ServicesResolved=False,
                    )
                self._change(self._device, _DEVICE, RSSI=-55)

    def _answer(self, call: Message) -> Message | None:
        if call.message_type != MessageType.METHOD_CALL:
            return None
        if call.member == "GetManagedObjects":
            return Message.new_method_return(call, "a{oa{sa{sv}}}", [self._objects])
        if call.path not in self._objects:
            return Message.new_error(call, "org.freedesktop.DBus.Error.UnknownObject", "No such object")
        match call.member:
            case "SetDiscoveryFilter":
                pass
            case "StartDiscovery" | "StopDiscovery":
                self._is_scanning = call.member == "StartDiscovery"
            case "Connect":
                self._connect()
            case "Disconnect":
                self._disconnect()
            case "StartNotify" | "StopNotify":
                self.is_connected = call.member == "StartNotify"
            case "WriteValue" if len(call.body[0]) <= self.mtu - 3:
                self._heard_s = self._loop.time()
                self._receive(bytes(call.body[0]))
            case _:
                return Message.new_error(call, "org.bluez.Error.NotSupported", "Not supported")
        return Message.new_method_return(call)

    def _connect(self) -> None:
        self._heard_s = self._loop.time()
        self._change(self._device, _DEVICE, Connected=True)
        self._add(self._service, "org.bluez.GattService1", UUID=BLE_SERVICE, Device=self._device)
        for path, uuid, flag in (
            (f"{self._service}/char0011", BLE_TO_SCANNER, "write-without-response"),
            (self._outlet, BLE_TO_HOST, "notify"),
        ):
            self._add(path, _CHARACTERISTIC, UUID=uuid, Service=self._service, Flags=[flag], MTU=self.mtu)
        self._change(self._device, _DEVICE, ServicesResolved=True)

    def _disconnect(self) -> None:
        self.is_connected = False
        if self._service in self._objects:
            self._remove(self._service)
            self._change(self._device, _DEVICE, ServicesResolved=False, Connected=False)

    def _add(self, path: str, interface: str, **properties: Any) -> None:
        self._objects[path] = {interface: _variants(properties)}
        self._signal("/", _OBJECT_MANAGER, "InterfacesAdded", "oa{sa{sv}}", [path, self._objects[path]])

    def _remove(self, root: str) -> None:
        for path in sorted((path for path in self._objects if path.startswith(root)), reverse=True):
            self._signal(
                "/", _OBJECT_MANAGER, "InterfacesRemoved", "oas", [path, list(self._objects.pop(path))]
            )

    def _change(self, path: str, interface: str, **properties: Any) -> None:
        changed = _variants(properties)
        self._objects[path][interface].update(changed)
        self._signal(
            path, "org.freedesktop.DBus.Properties", "PropertiesChanged", "sa{sv}as", [interface, changed, []]
        )

    def _signal(self, path: str, interface: str, member: str, signature: str, body: list[Any]) -> None:
        if self._bus:
            self._bus.send(Message.new_signal(path, interface, member, signature, body))


def _variants(properties: dict[str, Any]) -> dict[str, Variant]:
    special = {"Adapter": "o", "Device": "o", "Service": "o", "MTU": "q"}
    return {
        name: Variant(special.get(name) or _SIGNATURES[type(value)], value)
        for name, value in properties.items()
    }
