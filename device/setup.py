"""What a scanner is asked to do, and the limit on the current through a person."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

AppliedPart = Literal["CF", "BF"]

DEFAULT_CURRENT_A = 1e-3
MAX_CURRENT_A = 10e-3
MAX_GAIN = 100
MAX_ELECTRODES = MAX_INJECTIONS = 64
_LIMIT_TO_1_KHZ_A = {"CF": 10e-6, "BF": 100e-6}
_ROUNDING = 1 + 1e-6  # 1 mA comes back from a 32-bit float as 1.00000005 mA


def current_limit_a(frequency_hz: float, applied_part: AppliedPart) -> float:
    """The patient auxiliary current (RMS), after IEC 60601-1: it grows with frequency from 1 kHz."""
    return min(_LIMIT_TO_1_KHZ_A[applied_part] * max(frequency_hz / 1e3, 1), MAX_CURRENT_A)


@dataclass(frozen=True)
class Setup:
    """One that exists is valid, and within the current limit."""

    injections: tuple[tuple[int, int], ...]
    """Source and sink electrode, from 0."""
    electrodes: int
    current_a: float
    frequency_hz: float
    rate_hz: float
    gain: tuple[int, ...]
    """Of each electrode."""
    applied_part: AppliedPart
    nobody_attached: bool

    def __init__(
        self,
        injections: Iterable[Iterable[int]],
        electrodes: int = 16,
        current_a: float | None = None,
        frequency_hz: float = 100e3,
        rate_hz: float = 2.5,
        gain: int | Iterable[int] = 1,
        applied_part: AppliedPart = "CF",
        nobody_attached: bool = False,
    ) -> None:
        if applied_part not in _LIMIT_TO_1_KHZ_A:
            raise ValueError(f"the applied part must be CF or BF, not {applied_part!r}")
        if current_a is None:
            current_a = min(DEFAULT_CURRENT_A, current_limit_a(frequency_hz, applied_part))
        vars(self).update(
            injections=tuple(tuple(map(int, pair)) for pair in injections),
            electrodes=electrodes,
            current_a=current_a,
            frequency_hz=frequency_hz,
            rate_hz=rate_hz,
            gain=tuple(gain) if isinstance(gain, Iterable) else (gain,) * electrodes,
            applied_part=applied_part,
            nobody_attached=nobody_attached,
        )
        self._validate()

    def limit_a(self, frequency_hz: float) -> float:
        return MAX_CURRENT_A if self.nobody_attached else current_limit_a(frequency_hz, self.applied_part)

    def allows(self, current_a: float, frequency_hz: float) -> bool:
        return 0 < current_a <= self.limit_a(frequency_hz) * _ROUNDING

    def _validate(self) -> None:
        for name, value, low, high in (
            ("number of electrodes", self.electrodes, 2, MAX_ELECTRODES),
            ("number of injections", len(self.injections), 1, MAX_INJECTIONS),
            ("frequency in Hz", self.frequency_hz, 100, 10e6),
            ("rate in frames a second", self.rate_hz, 0.1, 1000),
            ("current in mA", self.current_a * 1e3, 1e-4, MAX_CURRENT_A * 1e3),
        ):
            if not low <= value <= high:
                raise ValueError(f"the {name} must be from {low:g} to {high:g}, not {value:g}")
        if len(self.gain) != self.electrodes or not set(self.gain) <= set(range(1, MAX_GAIN + 1)):
            raise ValueError(
                f"the gain must be a whole number from 1 to {MAX_GAIN}, or one for each electrode"
            )
        for pair in self.injections:
            if len(pair) != 2 or len(set(pair) & set(range(self.electrodes))) != 2:
                raise ValueError(
                    f"an injection needs two electrodes from 0 to {self.electrodes - 1}, not {pair}"
                )
        if not self.allows(self.current_a, self.frequency_hz):
            limit_ma = self.limit_a(self.frequency_hz) * 1e3
            raise ValueError(
                f"{self.current_a * 1e3:g} mA is over the limit of {limit_ma:g} mA "
                f"for a type {self.applied_part} part at {self.frequency_hz / 1e3:g} kHz; "
                "lower the current or raise the frequency"
            )
