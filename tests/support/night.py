"""One night of one simulated person, played through a real bed with the shipped model.

22:00 the belt goes on at 250 mL   00:05 500 mL   01:25 a void at 660 mL   02:00 electrode 5 off for 15 min
03:00 a good time to kill the daemon   06:41 the second void   07:00 the end
"""

from functools import cache

from support.beds import EVENING_S, Bedside

from reconstruction.model_file import load_model
from simulators.person import Mishap, Person

HOUR_S = 3600
FULL_S, VOIDED_S, ELECTRODE_OFF_S, ELECTRODE_ON_S = 3.3 * HOUR_S, 3.6 * HOUR_S, 4 * HOUR_S, 4.25 * HOUR_S
KILL_S, MORNING_S = 5 * HOUR_S, 9 * HOUR_S
ELECTRODE = 5

belt_model = cache(load_model)


@cache
def sleeper():
    lifted = Mishap("electrode_off", ELECTRODE_OFF_S, ELECTRODE_ON_S, electrode=ELECTRODE)
    return Person(belt_model().scene, 1, start_ml=250, fill_ml_per_min=2, void_at_ml=660, mishaps=[lifted])


class Night(Bedside):
    """Its times count from the evening, like the person's. `night.person` knows the truth."""

    def __init__(self, data_dir, person=None, **settings):
        super().__init__(belt_model(), data_dir, **settings)
        self.person = person or sleeper()

    @property
    def elapsed_s(self):
        return self.time_s - EVENING_S

    async def play(self, until_s, period_s=10.0):
        while self.elapsed_s < until_s:
            await self.frame(self.person.transfer_ohm(self.elapsed_s + period_s), period_s)
