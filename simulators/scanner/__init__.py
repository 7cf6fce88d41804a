"""Virtual scanners, which speak their protocols byte for byte over real links."""

from simulators.scanner.faults import Faults
from simulators.scanner.subjects import Replay, Subject, resistor_phantom
from simulators.scanner.virtual import VirtualScanner, virtual_scanner

__all__ = ["Faults", "Replay", "Subject", "VirtualScanner", "resistor_phantom", "virtual_scanner"]
