"""The forms of a centred least-squares problem: its covariances, dense or sparse, or its rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from lineal.arrays import DOUBLE_ROUNDING, Floats, Integers, Numbers
from lineal.solvers.penalised.objective import dot
from lineal.summary.block import Block, NotFinite
from lineal.summary.twofold import Twofold


@dataclass(frozen=True)
class Centre:
    """The total weight, and the means of the terms and targets: zeros if there is no intercept."""

    weight: float
    x_mean: Floats
    y_mean: Floats

    def intercepts(self, coefs: Floats) -> Floats:
        """For coefficients that are targets × terms."""
        return np.asarray(self.y_mean - dot(coefs, self.x_mean))


@dataclass(frozen=True, slots=True)
class Precise:
    """Centred sums of products of the terms and targets, to about 30 digits."""

    products: Twofold
    means: Twofold  # zeros if there is no intercept
    noise: Floats  # the error of products[i, j] is about noise[i] * noise[j]
    rounding: Floats  # the norm of the rounding in each term as it was stored


@dataclass(frozen=True)
class _CrossProducts(Centre, ABC):
    """Centred cross-products over the total weight."""

    xx: Any
    xy: Floats  # terms × targets
    y_variances: Floats

    @abstractmethod
    def times(self, coefs: Floats) -> Floats:
        """The terms' covariances times a vector of coefficients, or times each row of them."""

    def gradients(self, coefs: Floats, target: int) -> Floats:
        return self.xy[:, target] - self.times(coefs)

    def errors(self, coefs: Floats, target: int) -> Floats:
        """The MSE of each row of `coefs`, for a plane through the means."""
        explained = dot(coefs, self.xy[:, target] + self.gradients(coefs, target))
        return np.asarray(np.maximum(self.y_variances[target] - explained, 0))


@dataclass(frozen=True)
class Covariances(_CrossProducts):
    xx: Floats
    precise: Callable[[], Precise] | None = None  # reads the rows again
    levels: Sequence[int] = ()  # the terms that are levels of a category

    @property
    def variances(self) -> Floats:
        return self.xx.diagonal()

    def times(self, coefs: Floats) -> Floats:
        return coefs @ self.xx

    def gram(self, terms: Integers) -> Floats:
        return self.xx[terms][:, terms]


@dataclass(frozen=True)
class SparseCovariances(_CrossProducts):
    """For categories with many levels, most pairs of which share no row.

    The covariances are the CSR matrix `xx` less the outer product of `offset` with itself.
    """

    offset: Floats
    numbers: Integers  # the terms that are no levels, and have no offset
    # The terms of each category whose levels add up to the intercept.
    complete: Sequence[Integers]

    @cached_property
    def variances(self) -> Floats:
        squares = self.xx.diagonal()
        variances = squares - self.offset**2
        return np.where(variances > DOUBLE_ROUNDING * squares, variances, 0.0)

    def times(self, coefs: Floats) -> Floats:
        centring = np.multiply.outer(dot(coefs, self.offset), self.offset)
        return np.asarray((self.xx @ coefs.T).T - centring)

    def gram(self, terms: Integers) -> Floats:
        offset = self.offset[terms]
        return np.asarray(self.xx[terms][:, terms].toarray() - np.outer(offset, offset))


@dataclass(frozen=True)
class CentredRows(Centre):
    """Centred rows, each times the root of its weight.

    A dense `matrix` holds just that. Centring would fill a sparse one, which is CSR or CSC, so it
    stands for itself less the outer product of `roots` and `offset`.
    """

    matrix: Any
    roots: Floats
    offset: Floats
    targets: Floats  # targets × rows
    intercept: bool

    @classmethod
    def of(cls, block: Block, intercept: bool) -> CentredRows:
        """The block's numbers are an array of any real dtype, or a SciPy sparse one."""
        X, y, weights = block.matrix(), block.targets, block.weights
        shares = np.ones(len(y)) if weights is None else weights
        centre = _centre_dense if isinstance(X, np.ndarray) else _centre_sparse
        with np.errstate(all="ignore"):  # bad values and weights show in the variances
            roots, weight = np.sqrt(shares), float(shares.sum())
            matrix, x_mean, offset = centre(X, shares / weight if intercept else None)
            targets, y_mean, _ = _centre_dense(y, shares / weight if intercept else None)
            if weights is not None:
                matrix = _scale_rows(matrix, roots)
            rows = cls(weight, x_mean, y_mean, matrix, roots, offset, targets.T * roots, intercept)
            if not rows.variances.sum() + rows.y_variances.sum() < 1e280:
                raise NotFinite
        return rows

    @property
    def sparse(self) -> bool:
        return not isinstance(self.matrix, np.ndarray)

    @cached_property
    def variances(self) -> Floats:
        matrix = self.matrix
        if not self.sparse:
            return np.asarray(np.einsum("ij,ij->j", matrix, matrix) / self.weight)
        squares = np.ones(len(self.roots)) @ _with_values(matrix, matrix.data**2) / self.weight
        return np.asarray(np.maximum(squares - self.offset**2, 0))

    @cached_property
    def y_variances(self) -> Floats:
        return np.asarray(dot(self.targets, self.targets) / self.weight)

    @cached_property
    def xy(self) -> Floats:
        return self.covary(self.targets).T

    @cached_property
    def row_products(self) -> Floats:
        """The matrix of rows by rows."""
        products = self.matrix @ self.matrix.T
        if not self.sparse:
            return np.asarray(products)
        along = self.matrix @ self.offset - self.roots * dot(self.offset, self.offset) / 2
        cross = np.outer(along, self.roots)
        return np.asarray(products.toarray() - cross - cross.T)

    def fitted(self, coefs: Floats) -> Floats:
        """The centred, weighted predictions of a vector of coefficients, or of each row of them."""
        fitted: Floats = coefs @ self.matrix.T
        if self.sparse:
            fitted -= np.multiply.outer(dot(coefs, self.offset), self.roots)
        return fitted

    def covary(self, residuals: Floats) -> Floats:
        """The covariance of each column with a vector, or with each row of a matrix."""
        sums: Floats = residuals @ self.matrix
        if self.sparse:
            sums -= np.multiply.outer(dot(residuals, self.roots), self.offset)
        sums /= self.weight
        return sums

    def gradients(self, coefs: Floats, target: int) -> Floats:
        return self.covary(self.targets[target] - self.fitted(coefs))

    def errors(self, coefs: Floats, target: int) -> Floats:
        """The MSE of each row of `coefs`, for a plane through the means."""
        residuals = self.targets[target] - self.fitted(coefs)
        return np.asarray(dot(residuals, residuals) / self.weight)

    def columns(self, terms: Integers) -> Floats:
        """Some columns, dense, as the rows of a matrix."""
        if not self.sparse:
            return np.asarray(self.matrix.T[terms])
        stored = self.matrix[:, terms].T.toarray()
        return np.asarray(stored - np.outer(self.offset[terms], self.roots))

    def gram(self, terms: Integers) -> Floats:
        """The covariances among some terms."""
        columns = self.columns(terms)
        return columns @ columns.T / self.weight

    def covariances(self) -> Covariances:
        """The same problem as a matrix of columns by columns. The rows must be sparse."""
        xx = (self.matrix.T @ self.matrix).toarray() / self.weight
        xx -= np.outer(self.offset, self.offset)
        return Covariances(self.weight, self.x_mean, self.y_mean, xx, self.xy, self.y_variances)

    def by_column(self) -> CentredRows:
        """The same problem with its matrix as CSC."""
        from scipy.sparse import csc_array

        return replace(self, matrix=csc_array(self.matrix))


def compressed(matrix: Any) -> tuple[Integers, Integers, Floats]:
    """The three arrays of CSR or CSC as the kernels take them, with unsigned indices."""
    indices = np.ascontiguousarray(matrix.indices)
    return matrix.indptr, indices.view(f"u{indices.itemsize}"), np.ascontiguousarray(matrix.data)


Problem: TypeAlias = Covariances | SparseCovariances | CentredRows


def _centre_dense(X: Numbers, shares: Floats | None) -> tuple[Floats, Floats, Floats]:
    zeros = np.zeros(X.shape[1])
    if shares is None:
        return np.asarray(X, dtype=np.float64), zeros, zeros
    # Taking a row off first leaves a constant column exactly zero, and a large offset harmless.
    first = X[shares.argmax()].astype(np.float64)
    centred = X - first
    rest = dot(centred.T, shares)
    centred -= rest
    return centred, first + rest, zeros


def _centre_sparse(X: Any, shares: Floats | None) -> tuple[Any, Floats, Floats]:
    matrix = (X if X.format in ("csr", "csc") else X.tocsc()).astype(np.float64, copy=False)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if shares is None:
        return matrix, np.zeros(X.shape[1]), np.zeros(X.shape[1])
    # Only a column with no gaps can have a mean that dwarfs its spread. Subtracting a typical
    # value from such a column keeps its digits, and fills no gap.
    shift = _first_of_full_columns(matrix, shares)
    if shift.any():
        matrix = _with_values(matrix, matrix.data - _for_each_entry(matrix, shift, "csc"))
    offset = shares @ matrix
    return matrix, shift + offset, offset


def _first_of_full_columns(matrix: Any, shares: Floats) -> Floats:
    """One value of each column that has an entry in every row that counts; zero for the others."""
    used = shares > 0
    sizes = np.diff(matrix.indptr)
    possible = sizes[used].all() if matrix.format == "csr" else sizes.max() >= used.sum()
    if not possible:
        return np.zeros(matrix.shape[1])
    row = int(shares.argmax())
    first = matrix[row : row + 1].toarray()[0]
    if matrix.format == "csr" and not first[matrix[np.flatnonzero(used)[-4:]].indices].any():
        return np.zeros(matrix.shape[1])
    entries = used @ _with_values(matrix, np.ones(matrix.nnz))
    return np.where(entries == used.sum(), first, 0.0)


def _scale_rows(matrix: Any, roots: Floats) -> Any:
    if isinstance(matrix, np.ndarray):
        return matrix * roots[:, None]
    return _with_values(matrix, matrix.data * _for_each_entry(matrix, roots, "csr"))


def _for_each_entry(matrix: Any, values: Floats, along: str) -> Floats:
    """Spread a value for each row ("csr") or column ("csc") over the stored entries."""
    if matrix.format == along:
        return np.repeat(values, np.diff(matrix.indptr))
    return np.asarray(values[matrix.indices])


def _with_values(matrix: Any, values: Floats) -> Any:
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)
