"""Ridge from covariances, at any number of alphas, with an accuracy that units do not touch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lineal.arrays import Floats, Integers
from lineal.solvers.factorisation import whitener_of
from lineal.solvers.penalised.objective import reciprocal
from lineal.solvers.penalised.problem import Covariances
from lineal.summary.eigen import eigen

# Alphas within this many powers of ten share a decomposition. The outermost lose five digits.
_DECADES = 10
_DEPENDENT = 1e-14  # an eigenvalue under this share of the largest is rounding


@dataclass(frozen=True, slots=True)
class Spectrum:
    """For some of the alphas, (xx + alpha·diag l2)⁻¹ = basis · diag(gains[alpha]) · basisᵀ."""

    places: Integers  # of those alphas
    basis: Floats
    gains: Floats

    @staticmethod
    def of(places: Integers, changes: Floats, basis: Floats, penalised: Floats) -> Spectrum:
        """`basis` whitens one alpha's system, and `changes` are the others' distances from it.

        In that basis the penalty of a vector is the squared length of `penalised` times it.
        """
        shares = np.zeros(basis.shape[1])
        if changes.any():
            shares, rotation = eigen(penalised.T @ penalised)
            basis = basis @ rotation
        return Spectrum(places, basis, 1 / (1 + np.outer(changes, shares)))

    def coordinates(self, xy: Floats) -> Floats:
        """The solutions in the basis, as targets × alphas × directions."""
        return (xy.T @ self.basis)[:, None, :] * self.gains


def ridge_coefs(problem: Covariances, l2: Floats, alphas: Floats) -> Floats:
    """The solutions, as targets × alphas × terms."""
    coefs = np.empty((problem.xy.shape[1], len(alphas), len(l2)))
    for spectrum in spectra(problem.xx, l2, alphas):
        coefs[:, spectrum.places] = spectrum.coordinates(problem.xy) @ spectrum.basis.T
    return coefs


def spectra(xx: Floats, l2: Floats, alphas: Floats) -> Iterator[Spectrum]:
    """Diagonalise the penalty in coordinates where the system of a central alpha is the identity.

    The eigenvalues of `xx` itself would lose the columns in small units.
    """
    for places, central in bands(alphas):
        basis = _whiten(xx + np.diag(central * l2), l2)
        yield Spectrum.of(places, alphas[places] - central, basis, np.sqrt(l2)[:, None] * basis)


def bands(alphas: Floats) -> Iterator[tuple[Integers, float]]:
    """The places of alphas that can share a decomposition, and the alpha at their centre."""
    with np.errstate(divide="ignore", invalid="ignore"):
        numbers = np.where(alphas > 0, np.log10(alphas.max() / alphas) // _DECADES, -1)
    for number in set(numbers.tolist()):
        places = np.flatnonzero(numbers == number)
        low, high = alphas[places].min(), alphas[places].max()
        yield places, np.sqrt(low) * np.sqrt(high) if low < high else low


def _whiten(system: Floats, l2: Floats) -> Floats:
    """A basis in which `system` is the identity; if singular, the one of least penalty."""
    scale = reciprocal(np.sqrt(system.diagonal()))
    scaled = system * scale * scale[:, None]
    scaled.flat[:: len(scale) + 1] = 1.0
    whitener = whitener_of(scaled)
    if whitener is not None and np.vdot(whitener, whitener) * _DEPENDENT < 1:
        return whitener * scale[:, None]
    values, vectors = eigen(scaled)
    kept = values > _DEPENDENT * values[-1]
    vectors *= scale[:, None]
    basis, null = vectors[:, kept] / np.sqrt(values[kept]), vectors[:, ~kept]
    roots = np.sqrt(l2)[:, None]
    # Directions among unpenalised terms alone have no penalty to lower, only rounding.
    turn, sizes, back = np.linalg.svd(roots * null, full_matrices=False)
    real = sizes > 1e-8 * (roots[:, 0] * scale).max()
    return np.asarray(basis - null @ (back[real].T / sizes[real]) @ turn.T[real] @ (roots * basis))
