"""Seeded faults: what happens to bytes on a bad link, and to a scanner on a bad night."""

import random

OF_BYTES = ("flip", "lose", "double", "split", "garbage", "repeat")
OUTAGES = ("stall", "unplug", "rename", "reboot")
OF_CLOCKS = ("wrap", "drift")
KINDS = OF_BYTES + OUTAGES + OF_CLOCKS

_LONGEST_OUTAGE_S = 8.0


class Faults:
    """`per_packet` is the chance that a packet meets a byte fault. Outages come about `every_s` apart."""

    def __init__(self, *kinds: str, seed: int = 0, per_packet: float = 0.003, every_s: float = 60.0) -> None:
        if unknown := set(kinds) - {*KINDS, "all"}:
            raise ValueError(f"there is no fault {min(unknown)!r}; choose from {', '.join(KINDS)}, or all")
        self.kinds = set(KINDS if "all" in kinds else kinds)
        self.clock_rate = 1.005 if "drift" in self.kinds else 1.0  # a hundred times a poor crystal's error
        self.counter_start_ms = 2**32 - 5_000 if "wrap" in self.kinds else 0
        self._per_packet, self._every_s = per_packet, every_s
        self._of_bytes = [kind for kind in OF_BYTES if kind in self.kinds]
        self._outages = [kind for kind in OUTAGES if kind in self.kinds]
        # Two generators, so that the outages of a seed do not depend on how much was sent.
        self._bytes_random, self._outage_random = random.Random(seed), random.Random(f"outages {seed}")

    def spoil(self, packet: bytes) -> list[bytes]:
        """What arrives of a packet, in pieces that have a pause between them."""
        chance = self._bytes_random
        if not self._of_bytes or chance.random() >= self._per_packet:
            return [packet]
        at = chance.randrange(len(packet))
        before, byte, after = packet[:at], packet[at : at + 1], packet[at + 1 :]
        return {
            "flip": [before + bytes([byte[0] ^ 1 << chance.randrange(8)]) + after],
            "lose": [before + after],
            "double": [before + 2 * byte + after],
            "split": [before, byte, after],
            "garbage": [chance.randbytes(chance.randint(1, 300)) + packet],
            "repeat": [2 * packet],
        }[chance.choice(self._of_bytes)]

    def next_outage(self) -> tuple[float, str, float] | None:
        """How long until it comes, its kind, and how long it lasts."""
        chance = self._outage_random
        if not self._outages:
            return None
        wait_s = self._every_s * chance.uniform(0.5, 1.5)
        return wait_s, chance.choice(self._outages), chance.uniform(0.2, _LONGEST_OUTAGE_S)
