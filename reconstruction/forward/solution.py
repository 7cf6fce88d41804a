"""The complete electrode model (Somersalo, Cheney and Isaacson 1992), and its first-order changes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from reconstruction.forward.banded import BandedCholesky
from reconstruction.forward.electrodes import Electrodes
from reconstruction.forward.mesh import Floats, Mesh


@dataclass(frozen=True, eq=False)
class Solution:
    mesh: Mesh
    electrodes: Electrodes
    contact_ohm: Floats
    factor: BandedCholesky
    """Of the body with every electrode grounded. Electrodes stay out of it, as they would widen its band."""
    per_volt: Floats
    """The nodes' potentials with one electrode at 1 V and the others grounded."""
    resistance_ohm: Floats
    """From currents that sum to zero to electrode potentials that do. Symmetric."""

    def frame_ohm(self, injections: ArrayLike) -> Floats:
        """The potential of each electrode for each (source, sink) pair, per ampere."""
        source, sink = np.asarray(injections).T
        frame: Floats = self.resistance_ohm[source] - self.resistance_ohm[sink]
        return frame

    @cached_property
    def fields(self) -> Floats:
        """The nodes' potentials for 1 A into each electrode, which leaves evenly through all."""
        return self.per_volt @ self.resistance_ohm.astype(self.per_volt.dtype)

    @cached_property
    def edge_fields(self) -> Floats:
        voltages: Floats = self.mesh.topology.difference @ self.fields
        return voltages

    def change_ohm(self, conductance_change: Floats) -> Floats:
        """How `resistance_ohm` follows a small change in the edges' conductances."""
        changed = np.flatnonzero(conductance_change != 0)
        voltages = self.edge_fields.take(changed, axis=0)
        return -(voltages.T * conductance_change[changed]) @ voltages

    def changes_on_moving_ohm(self, moved: Electrodes) -> Floats:
        """How `resistance_ohm` follows a small move of each electrode alone: (electrode, row, column)."""
        before, after = (each.sample(self.fields) for each in (self.electrodes, moved))
        currents = (self.resistance_ohm[:, None] - before) / self.contact_ohm[:, None, None]
        half: Floats = currents.mT @ (after - before) / before.shape[1]
        return half + half.mT

    def jacobian(self, injections: ArrayLike) -> Floats:
        """The derivative of `frame_ohm` by each cell's conductivity: (injection, electrode, cell)."""
        to_cells, voltages = self.mesh.to_edges.T, self.edge_fields
        driven = (voltages[:, [sink]] - voltages[:, [source]] for source, sink in np.asarray(injections))
        return np.stack([(to_cells @ (each * voltages)).T for each in driven])


def solve(mesh: Mesh, electrodes: Electrodes, conductance: Floats, contact_ohm: ArrayLike) -> Solution:
    """Solve for the edges' conductances (`Mesh.conductance`) and each whole electrode's contact."""
    topology, count = mesh.topology, len(electrodes)
    nodes, width = topology.node_count, topology.bandwidth
    contact = np.broadcast_to(np.asarray(contact_ohm, float), count)

    band = np.zeros((-(-nodes // width) * width, width + 1), mesh.nodes_mm.dtype)
    band[topology.low, topology.high - topology.low] = -conductance
    band[:nodes, 0] = sum(np.bincount(end, conductance, nodes) for end in (topology.low, topology.high))
    band[nodes:, 0] = 1

    shares = electrodes.weights / (contact[:, None, None] * electrodes.nodes.shape[1])
    row, column = np.broadcast_arrays(electrodes.nodes[..., :, None], electrodes.nodes[..., None, :])
    lower = row >= column
    products = (shares[..., :, None] * electrodes.weights[..., None, :])[lower]
    np.add.at(band.ravel(), (column * width + row)[lower], products.astype(band.dtype))
    places = electrodes.nodes * count + np.arange(count)[:, None, None]
    coupling = np.bincount(places.ravel(), shares.ravel(), nodes * count).reshape(nodes, count)

    factor = BandedCholesky(band)
    per_volt = factor.solve(coupling.astype(band.dtype))
    admittance = -coupling.T @ per_volt
    # No current flows when all electrodes share a potential. Saying so spares a subtraction of near equals.
    np.fill_diagonal(admittance, 0)
    np.fill_diagonal(admittance, -admittance.sum(axis=1))
    centring = np.eye(count) - 1 / count
    resistance = centring @ np.linalg.inv(admittance + admittance.trace() / count**2) @ centring
    return Solution(mesh, electrodes, contact, factor, per_volt, resistance)
