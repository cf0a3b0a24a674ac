import weakref
from fractions import Fraction
from functools import reduce
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineal.summary import adding, products, twofold
from lineal.summary.block import Block, Factor, Layout
from lineal.summary.equations import equations, means_and_variances
from lineal.summary.folds import FoldRows, all_but_each
from lineal.summary.summary import Backend, Summary, choose_shift, summarise

# Each back end's stated error, and for the precise one that of the test's own float64 sums.
ERRORS = {
    products.by_kernel: products.KERNEL_ERROR,
    products.by_blas: products.BLAS_ERROR,
    products.precisely: 1e-15,
}
LAYOUTS = {
    "C": lambda X: X,
    "Fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "Fortran float32": lambda X: np.asfortranarray(X, np.float32),
    "strided": lambda X: np.repeat(X, 2, axis=1)[::-1, ::2],
    "some columns": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "separate": lambda X: tuple(X.T.copy()),
}


@pytest.mark.parametrize("width", [1, 3, 8, 13, 30, 57])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("back_end", ERRORS)
def test_every_back_end_equals_the_definition(rng, back_end, layout, width):
    rows = 1237
    block = Block(LAYOUTS[layout](rng.random((rows, width))), rng.random((rows, 2)), range(rows))
    shift = np.append(0, rng.random(width + 2))
    columns = np.c_[np.ones(rows), block.matrix(), block.targets] - shift
    for weights in (None, rng.random(2 * rows)[::2]):
        weighted = Block(block.numbers, block.targets, block.positions, weights)
        # NumPy adds along the last axis pairwise, which is more accurate than a matrix product.
        left = np.ascontiguousarray(columns.T)
        expected = (left[:, None] * left * (1 if weights is None else weights)).sum(axis=-1)
        error = np.abs(back_end(weighted, shift).high - expected)
        assert error.max() <= ERRORS[back_end] * expected.max()


@pytest.mark.parametrize("backend", [Backend.BLAS, Backend.KERNEL])
def test_the_stated_noise_bounds_the_error_on_repeated_values(rng, backend):
    X = np.tile(rng.choice([0.1, 0.7, 1234.5678], (50, 4)), (4000, 1))
    block = Block(X, X[:, :1] / 3, range(len(X)))
    quick = summarise(block, backend)
    error = (quick.products - summarise(block, Backend.PRECISE).products).high
    assert (np.abs(error) <= 4 * np.outer(quick.noise, quick.noise)).all()


def test_precise_products_have_thirty_digits(rng):
    a, b = rng.standard_normal((2, 3, 700)) * 10.0 ** rng.integers(-8, 8, (2, 3, 700))
    result = twofold.inner(a, b)
    for i, j in np.ndindex(3, 3):
        exact = sum(Fraction(x) * Fraction(y) for x, y in zip(a[i], b[j], strict=True))
        error = Fraction(result.high[i, j]) + Fraction(result.low[i, j]) - exact
        assert abs(error) < 1e-29 * np.linalg.norm(a[i]) * np.linalg.norm(b[j])


@given(st.integers(0, 2**32), st.lists(st.integers(0, 300), max_size=5), st.booleans())
def test_merged_equals_whole(seed, cuts, precise):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((300, 2)) + np.c_[1.7e12 + np.arange(300), np.zeros(300)]
    first = Factor(np.sort(rng.integers(0, 3, 300)), ["a", "b", "c"])
    second = Factor(rng.integers(0, 2, 300), ["u", "v"], rng.random(300))
    block = Block(X, rng.random((300, 1)), range(300), rng.random(300) + 0.1, (first, second))
    edges = [0, *sorted(cuts), 300]
    parts = [
        summarise(block.take(slice(*ends)), Backend.PRECISE if precise else Backend.BLAS)
        for ends in pairwise(edges)
    ]
    names = tuple("pqbcuv")
    layout = Layout(names, names, [0, 1], ({"a": -1, "b": 2, "c": 3}, {"u": 4, "v": 5}))
    moments = equations(reduce(Summary.merge, parts), layout).moments(intercept=True)

    indicators = np.c_[np.eye(3)[first.codes, 1:], np.eye(2)[second.codes] * second.values[:, None]]
    columns = np.c_[X - [1.7e12, 0], indicators]
    expected = np.cov(columns.T, aweights=block.weights, ddof=0) * block.weights.sum()
    norms = np.sqrt(expected.diagonal())
    assert (np.abs(moments.xx - expected) < 1e-13 * np.outer(norms, norms)).all()


@pytest.mark.parametrize("precise", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("rows", [300, 5_000])
def test_indicators_and_tables_give_the_same_sums(rng, monkeypatch, precise, weighted, rows):
    """Few levels go through a matrix product and many through tables, and pairs merge in bands."""
    monkeypatch.setattr(adding, "_BAND_PAIRS", 500)
    sizes = [3, 120, 2, 5, 100]
    factors = [Factor(rng.integers(0, n, rows), [f"v{k}" for k in range(n)]) for n in sizes]
    X, weights = rng.standard_normal((rows, 2)), rng.random(rows) if weighted else None
    block = Block(X[:, :1], X[:, 1:], range(rows), weights, tuple(factors))
    backend = Backend.PRECISE if precise else Backend.BLAS
    parts = [summarise(piece, backend) for piece in block.pieces(rows * 9 // 10)]
    levels = reduce(Summary.merge, parts).levels

    own = zip(factors, levels.labels, strict=True)
    D = np.hstack([np.array(f.labels)[f.codes, None] == np.array(labels) for f, labels in own])
    weighted_D = D.T * (weights if weighted else 1.0)
    pairs = np.diag(levels.squares.high)
    np.add.at(pairs, (levels.pairs.left, levels.pairs.right), levels.pairs.sums.high)
    np.testing.assert_allclose(pairs, np.triu(weighted_D @ D), rtol=1e-13)
    columns = np.c_[np.ones(rows), X] - levels.shift
    np.testing.assert_allclose(levels.sums.high, weighted_D @ columns, atol=1e-11)


@pytest.mark.parametrize("folds", [3, 23, 110])
def test_each_of_many_folds_trains_on_all_the_others(rng, folds):
    values = rng.standard_normal((folds + 1, 2, 2))
    outside, *parts = [summarise(Block(v[:, :1], v[:, 1:], range(2))) for v in values]
    means = [means_and_variances(summary)[0][1:] for summary in all_but_each(parts, outside)]
    expected = (values.sum(axis=(0, 1)) - values[1:].sum(axis=1)) / (2 * folds)
    np.testing.assert_allclose(means, expected, atol=1e-13)


def test_wide_folds_gather_their_few_rows_from_many_blocks(rng):
    X = rng.standard_normal((700, 221)) + np.arange(700)[:, None] / 100
    whole = Block(X[:, 1:], X[:, :1], range(700))
    parts = [FoldRows.of(piece, Backend.BLAS, choose_shift(piece)) for piece in whole.pieces(45)]
    assert parts[0].summarised is None
    summary = reduce(FoldRows.merge, parts).summary()
    exact = summarise(whole, Backend.PRECISE, summary.shift)
    error = np.abs((summary.products - exact.products).high)
    assert (error <= np.outer(summary.noise, summary.noise)).all()


@pytest.mark.parametrize("count", [0, 2])
def test_a_fold_of_few_rows_lets_go_of_their_block(rng, count):
    """In a file that is sorted by time, most folds get no rows from most blocks."""
    numbers = rng.normal(size=(1000, 8))
    block, kept = Block(numbers, rng.normal(size=(1000, 1)), range(1000)), weakref.ref(numbers)
    rows = FoldRows.of(block.take(slice(count)), Backend.BLAS, np.zeros(10))
    del block, numbers
    assert kept() is None
    assert rows.summary().rows == count
