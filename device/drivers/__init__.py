"""A driver for each protocol."""

from device.drivers.native import NativeScanner
from device.drivers.sciospec import SciospecScanner
from device.scanner import Scanner

PROTOCOLS: dict[str, type[Scanner]] = {"vesica": NativeScanner, "sciospec": SciospecScanner}
