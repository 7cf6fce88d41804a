"""Time that really passed, for a wear during which the computer's clock was set forward."""

from dataclasses import dataclass, field


@dataclass
class Timeline:
    steps: list[tuple[float, float]] = field(default_factory=list)
    """When the clock stepped, as it read afterwards, and by how many seconds."""

    def steady_s(self, utc_s: float) -> float:
        steady_s = utc_s
        for at_s, by_s in self.steps:
            if utc_s > at_s - by_s / 2:  # a time within a step never was: it belongs to the nearer side
                steady_s -= by_s
        return steady_s

    def utc_s(self, steady_s: float) -> float:
        return steady_s + sum(by_s for at_s, by_s in self.steps if steady_s >= self.steady_s(at_s))
