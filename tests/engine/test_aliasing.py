"""Which term gives way where some explain each other."""

import numpy as np
import polars as pl
import pytest

import lineal
from lineal import LinealWarning
from tests.oracle import exact_least_squares


def aliased(model):
    return model.coefficients().filter(pl.col("estimate").is_null())["term"].to_list()


@pytest.mark.parametrize("people", [2, 30, 1200])
@pytest.mark.parametrize(
    "terms",
    ["hours + school + C(person)", "C(person) + school + hours", "0 + school + hours + C(person)"],
)
def test_a_number_that_a_category_explains_is_the_aliased_term(rng, people, terms):
    person = np.arange(4 * people) % people
    hours, school = rng.standard_normal(len(person)), 10 * rng.random(people)[person]
    y = 2 * hours + school + rng.standard_normal(len(person))
    table = pl.DataFrame({"person": person, "hours": hours, "school": school, "y": y})
    with pytest.warns(LinealWarning, match=r"'school'.*within each level of"):
        model = lineal.fit(table, formula=f"y ~ {terms}")
    assert aliased(model) == ["school"]
    hours, y = (v - (np.bincount(person, v) / 4)[person] for v in (hours, y))
    assert model.coef[model.terms.index("hours")] == pytest.approx(hours @ y / (hours @ hours))


@pytest.mark.parametrize("units", [8, 1100])
@pytest.mark.parametrize("event_first", [True, False])
@pytest.mark.parametrize(("period", "left_out"), [("C(q, ref=3)", 3), ("C(q)", 1)])
def test_the_reference_is_the_level_that_an_event_study_leaves_out(
    units, event_first, period, left_out
):
    unit, q = np.divmod(np.arange(5 * units), 5)
    q, treated = q + 1, unit % 2
    y = np.sin(unit) + q**2 + 2.0 * treated * (q >= 4)
    table = pl.DataFrame({"unit": unit, "q": q, "treated": treated, "y": y})
    terms = [f"treated:{period}", "C(unit) + C(q)"][:: 1 if event_first else -1]
    with pytest.warns(LinealWarning, match="Aliased"):
        model = lineal.fit(table, formula=f"y ~ {' + '.join(terms)}")
    (term,) = aliased(model)
    assert "treated" in term
    assert f"[{left_out}]" in term
    events = [
        value for name, value in zip(model.terms, model.coef, strict=True) if "treated" in name
    ]
    np.testing.assert_allclose(events, [0, 0, 0, 2, 2], atol=1e-9)


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize("seed", range(6))
def test_many_overlapping_categories_have_the_rank_and_the_fit_of_their_indicators(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, rng.integers(2, 40, (8, 1)), (8, 300))
    codes = np.vstack([codes, codes[:3] // 3, codes[3] == 0])
    weights = rng.random(300) if seed % 2 else np.ones(300)
    x, y = np.sqrt(codes[0]) - codes[1], rng.standard_normal(300)
    words = {f"c{k}": [f"v{code}" for code in own] for k, own in enumerate(codes)}
    table = pl.DataFrame({"x": x, **words, "y": y})
    model = lineal.fit(table, "y", **({"weights": weights} if seed % 2 else {}))
    X = np.hstack([np.eye(40)[own] for own in codes])
    coef, _, rank, _ = np.linalg.lstsq(X * weights[:, None] ** 0.5, y * weights**0.5, rcond=1e-10)
    assert model.stats["rank"] == rank
    assert "x" in aliased(model)
    np.testing.assert_allclose(model.predict(table), X @ coef, atol=1e-10)


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("gap", [0, 1e-8, 1e-11])
def test_only_the_rows_can_tell_a_sum_from_a_near_sum(rng, intercept, gap):
    """Float64 cross-products are the same for each of these gaps."""
    a, b, noise, y = rng.standard_normal((4, 600))
    kind, total = rng.choice([*"pq"], 600), a + b + gap * noise
    table = pl.DataFrame({"a": a, "b": b, "total": total, "kind": kind, "y": y})
    model = lineal.fit(table, "y", intercept=intercept)
    assert aliased(model) == ["total"] * (not gap)
    assert model.record.summary.precise == bool(gap)
    X = np.c_[a, b, total, kind == "q"] if gap else np.c_[a, b, kind == "q"]
    assert model.stats["mse"] == pytest.approx(exact_least_squares(X, y)[2], rel=1e-10)


def skewed_codes(rng, levels, rows):
    """A few levels have most of the rows, as in most real categories."""
    return np.append(np.arange(levels), rng.zipf(1.3, rows - levels) % levels)


@pytest.mark.parametrize(
    ("levels", "formula"),
    [
        (60, "y ~ x + area | shop"),
        (60, "y ~ x + area | shop + day"),
        (130, "y ~ x + near + area + C(shop)"),
        (1200, "y ~ x + area + C(shop)"),
    ],
)
def test_a_value_that_a_large_level_repeats_is_aliased_whatever_its_rounding(levels, formula):
    for seed in range(30):
        rng, rows = np.random.default_rng(seed), 1500 + 10 * levels
        shop, (x, noise, gap) = skewed_codes(rng, levels, rows), rng.standard_normal((3, rows))
        area, day = rng.standard_normal(levels)[shop], rng.integers(0, 9, rows)
        columns = {"shop": shop, "day": day, "area": area, "x": x, "near": x + 1e-5 * gap}
        with pytest.warns(LinealWarning, match="Aliased"):
            model = lineal.fit(pl.DataFrame({**columns, "y": x + area + noise}), formula=formula)
        assert aliased(model) == ["area"], seed


def test_standardised_indicators_of_every_level_are_aliased():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = np.eye(3)[np.sort(skewed_codes(rng, 3, 4000))]
        with pytest.warns(LinealWarning, match="Aliased"):
            model = lineal.fit((X - X.mean(axis=0)) / X.std(axis=0), rng.standard_normal(4000))
        assert aliased(model) == ["x2"], seed


def test_a_number_that_barely_varies_within_large_levels_keeps_ten_digits(rng):
    shop, (x, noise, change) = skewed_codes(rng, 500, 100_000), rng.standard_normal((3, 100_000))
    change *= 0.1 * (rng.random(100_000) < 0.01)
    area = rng.standard_normal(500)[shop] + change
    columns = {"area": area, "x": x, "y": x + area + noise}
    model = lineal.fit(pl.DataFrame({**columns, "shop": shop}), formula="y ~ area + x + C(shop)")
    within = np.array(list(columns.values()))
    for _ in range(2):  # The second round takes out the rounding of the first.
        within -= np.array([(np.bincount(shop, own) / np.bincount(shop))[shop] for own in within])
    np.testing.assert_allclose(model.coef[:2], np.linalg.lstsq(within[:2].T, within[2])[0], 2e-10)
