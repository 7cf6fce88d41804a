"""A regularised Gauss-Newton image of conductivity, alone or with a probability map as its prior."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from reconstruction.features.channels import Channels
from reconstruction.forward import Solution, solve
from reconstruction.forward.mesh import Floats
from reconstruction.model import Model
from reconstruction.tank_geometry import tank_electrodes, tank_mesh

_STEPS = 6
_MOST_LOG_RATIO = 5.0
# With a map as the prior, its objects may change as one, and single cells are allowed less.
_OBJECT_VARIANCE, _CELL_VARIANCE = 30.0, 0.15


class GaussNewton:
    """Fits the logarithm of each cell's conductivity to the change between two frames.

    The simulated change is fitted to the measured one, so most errors of the tank's model cancel.
    """

    def __init__(self, model: Model, regularisation: float = 0.02) -> None:
        """`regularisation` is the variance of the noise, as a share of that of the prior's signal."""
        if not regularisation > 0:
            raise ValueError(f"the regularisation must be above 0, not {regularisation}")
        self._model, self._tank = model, model.scene.tank
        self._channels = Channels(model.scene)
        self._mesh = mesh = tank_mesh(self._tank, self._tank.mesh_mm * 0.85)
        self._electrodes = tank_electrodes(self._tank, mesh)
        self._element_of_cell = KDTree(model.grid.centres_mm).query(mesh.centres_mm)[1]
        self._cells_of_element = KDTree(mesh.centres_mm).query(model.grid.centres_mm, 3)[1]

        empty = self._solve(np.zeros(len(mesh.cells)))
        self._empty = self._measure(empty)
        # Large channels have large errors, and those that carry current also feel the contacts.
        self._weights = 1 / (np.abs(self._empty) + np.abs(self._empty[~self._channels.driven]).mean())
        self._weights[self._channels.driven] /= 3
        self._first_jacobian = self._jacobian(empty, np.zeros(len(mesh.cells)))
        # Cells that the electrodes barely see are allowed more, or every object would be drawn to the wall.
        sensitivity = np.linalg.norm(self._first_jacobian, axis=0)
        self._variance = 1 / sensitivity
        self._noise = regularisation * sensitivity.sum() / len(self._channels) * np.eye(len(self._channels))
        drift = self._weights * self._empty  # The water as a whole may change as it likes.
        self._noise += sensitivity.sum() * np.outer(drift, drift) / (drift @ drift)

    def image(self, reference_ohm: ArrayLike, frame_ohm: ArrayLike, prior: ArrayLike | None = None) -> Floats:
        """Each element's conductivity as a multiple of the water's. `prior` is a probability per element."""
        self._model.check_shapes(np.shape(reference_ohm), np.shape(frame_ohm))
        reference, frame = (
            self._channels(np.asarray(each, np.float32)) for each in (reference_ohm, frame_ohm)
        )
        usual = self._weights**2 * self._empty
        level = (reference @ usual) / (self._empty @ usual)
        if not level > 0:
            raise ValueError("the reference frame is unlike the scene's tank; check the electrodes' order")
        wanted = self._empty + (frame - reference) / level
        # The prior's covariance is diag(variance) + outer(together, together).
        variance, together = self._variance, np.zeros(len(self._variance))
        if prior is not None:
            inside = np.asarray(prior, float)[self._element_of_cell]
            together = inside * np.sqrt(_OBJECT_VARIANCE * np.median(variance))
            variance = variance * (_CELL_VARIANCE + inside)

        def cost(log_ratio: Floats, measured: Floats) -> float:
            miss, scaled = self._weights * (wanted - measured), log_ratio / variance
            surprise = log_ratio @ scaled - (together @ scaled) ** 2 / (1 + together @ (together / variance))
            return float(miss @ np.linalg.solve(self._noise, miss) + surprise)

        log_ratio, measured, jacobian = np.zeros(len(variance)), self._empty, self._first_jacobian
        for _ in range(_STEPS):
            # Solved for the channels, which are far fewer than the cells.
            spread = jacobian * variance + np.outer(jacobian @ together, together)
            miss = self._weights * (wanted - measured) + jacobian @ log_ratio
            step = np.linalg.solve(spread @ jacobian.T + self._noise, miss) @ spread - log_ratio
            for share in (1, 0.3, 0.1):
                trial = (log_ratio + share * step).clip(-_MOST_LOG_RATIO, _MOST_LOG_RATIO)
                solution = self._solve(trial)
                if cost(trial, self._measure(solution)) < cost(log_ratio, measured):
                    break
            else:
                break
            log_ratio, measured, jacobian = trial, self._measure(solution), self._jacobian(solution, trial)
        ratio: Floats = np.exp(log_ratio[self._cells_of_element].mean(axis=1), dtype=np.float32)
        return ratio

    def _solve(self, log_ratio: Floats) -> Solution:
        conductance = self._mesh.conductance(self._tank.water_s_per_m * np.exp(log_ratio))
        return solve(self._mesh, self._electrodes, conductance, np.sqrt(np.prod(self._tank.contact_ohm)))

    def _measure(self, solution: Solution) -> Floats:
        frame_ohm = solution.frame_ohm(self._model.scene.injections)[:, : self._tank.electrode_count]
        return self._channels(frame_ohm).astype(float)

    def _jacobian(self, solution: Solution, log_ratio: Floats) -> Floats:
        by_cell = solution.jacobian(self._model.scene.injections)[:, : self._tank.electrode_count]
        by_channel = self._channels(by_cell.transpose(2, 0, 1)).T
        weighted: Floats = (
            self._weights[:, None] * by_channel * (self._tank.water_s_per_m * np.exp(log_ratio))
        )
        return weighted
