import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import lineal
from lineal import LinealError
from lineal.inference.covariances import scores
from tests.inference.support import close, indicators, published, study

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
FORMULA = "y ~ x + z + a"


@pytest.fixture
def table(rng):
    return study(rng).assign(town=lambda own: rng.integers(0, 25, len(own)))


@pytest.fixture(params=["whole", "in pieces"])
def pieces(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(scores, "_PIECE_CELLS", 40)
        monkeypatch.setattr(scores, "_WAITING_CELLS", 100)


def sandwich(table, kernel, groups):
    """The covariance from a rows × rows matrix that says how far two rows may be related."""
    X = np.c_[np.ones(len(table)), table[["x", "z"]], indicators(table.a)[:, 1:]]
    weighted = X * table.w.to_numpy()[:, None]
    bread = np.linalg.inv(X.T @ weighted)
    each = weighted * (table.y.to_numpy() - X @ bread @ weighted.T @ table.y.to_numpy())[:, None]
    factor = groups / (groups - 1) * (len(X) - 1) / (len(X) - len(bread))
    return bread @ each.T @ kernel @ each @ bread * factor


def share_a_cluster(table, ways):
    return np.any([np.equal.outer(*[table[way].to_numpy()] * 2) for way in ways], axis=0)


def in_files(table, folder):
    for at in range(3):
        table[at::3].to_csv(folder / f"{at}.csv", index=False)
    return folder / "*.csv"


@pytest.mark.parametrize(
    "ways", [own for size in (1, 2, 3) for own in combinations(["firm", "year", "town"], size)]
)
def test_rows_are_related_if_they_share_any_cluster(table, tmp_path, pieces, ways):
    fewest = min(table[way].nunique() for way in ways)
    expected = sandwich(table, share_a_cluster(table, ways), fewest)
    for data in (table, in_files(table, tmp_path)):
        model = lineal.fit(data, formula=FORMULA, weights="w", cluster=list(ways))
        close(model.coefficients()["std_error"], np.sqrt(expected.diagonal()))
        assert model.stats["clusters"] == fewest
        assert model.stats["cluster_by"] == {way: table[way].nunique() for way in ways}


@pytest.mark.parametrize("lags", [0, 3, 25])
@pytest.mark.parametrize("time", ["year", "w"])
def test_rows_are_related_by_their_distance_in_time(table, tmp_path, pieces, time, lags):
    table = table[table.year != 2010].assign(when=table[time].round(9))
    rank = table.when.rank(method="dense").to_numpy()
    kernel = np.maximum(1 - np.abs(rank - rank[:, None]) / (lags + 1), 0)
    expected = sandwich(table, kernel, rank.max())
    for data in (table, in_files(table, tmp_path)):
        model = lineal.fit(
            data, formula=FORMULA, weights="w", covariance="HAC", time="when", lags=lags
        )
        close(model.coefficients()["std_error"], np.sqrt(expected.diagonal()))
    assert time == "w" or any("'when' has 1 gap" in note for note in model.notes)


def test_months_have_no_gaps_and_the_lags_a_default(table):
    table["month"] = pd.date_range("2000-01-01", periods=len(table), freq="MS")
    model = lineal.fit(table, formula=FORMULA, covariance="HAC", time="month")
    assert (model.stats["lags"], model.stats["periods"], model.notes) == (3, 240, ())


def test_negative_eigenvalues_are_set_to_zero(table):
    expected = sandwich(table, share_a_cluster(table, ["b", "c"]), 2)
    values, vectors = np.linalg.eigh(expected)
    assert values[0] < -1e-6
    with pytest.warns(lineal.LinealWarning, match="not positive definite"):
        model = lineal.fit(table, formula=FORMULA, weights="w", cluster=["b", "c"])
    close(model.coefficients()["std_error"], np.sqrt(vectors**2 @ np.maximum(values, 0)))


@pytest.mark.parametrize(
    "errors", [{"cluster": ["firm", "year"]}, {"covariance": "HAC", "time": "year", "lags": 2}]
)
def test_frequency_weights_give_the_full_table(table, errors):
    full = lineal.fit(table.loc[table.index.repeat(table.copies)], formula=FORMULA, **errors)
    model = lineal.fit(table, formula=FORMULA, weights="copies", weight_type="frequency", **errors)
    close(model.coefficients()[:, 1:7], full.coefficients()[:, 1:7])


def test_lists_of_labels_and_of_vectors(table):
    X, y = table[["x", "z"]].to_numpy(), table.y.to_numpy()

    def errors(cluster, data=(table[["x", "z", "y"]], "y")):
        return lineal.fit(*data, cluster=cluster).coefficients()["std_error"]

    def by_name(*names):
        return errors(list(names), (table[["x", "z", "y", *names]], "y"))

    close(errors([f"firm {code}" for code in table.firm]), by_name("firm"))
    close(errors([table.firm, table.year]), by_name("firm", "year"))
    close(errors([table.firm.to_numpy(), table.year.to_numpy()], (X, y)), by_name("firm", "year"))


def test_distinct_labels_of_a_tiny_table_are_no_columns(table):
    models = [
        lineal.fit(table[:4], formula="y ~ x", **errors)
        for errors in ({"cluster": ["k1", "k2", "k3", "k4"]}, {"covariance": "HC1"})
    ]
    close(*(model.coefficients()["std_error"] for model in models))


def test_a_category_within_the_clusters_gets_a_note(table, tmp_path, pieces):
    files = in_files(table.assign(region=table.firm // 4), tmp_path)

    def notes(cluster):
        return " ".join(lineal.fit(files, formula="y ~ x + a + C(firm)", cluster=cluster).notes)

    assert "Each level of 'firm' lies within one cluster" in notes(["year", "region"])
    assert "lies within" not in notes("year")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": ["firm", "year", "town", "a"]}, "one to three"),
        ({"cluster": []}, "one to three"),
        ({"cluster": ["firm", "gappy"]}, "no value for `cluster` in 'gappy'"),
        ({"covariance": "HAC"}, "needs `time`"),
        ({"covariance": "HAC", "time": "year", "lags": 31}, "under the number of times"),
        ({"covariance": "HAC", "time": "year", "cluster": "firm"}, "cannot be used with"),
        ({"covariance": "HC1", "lags": 2}, "`lags`"),
        ({"lags": 2}, "`lags`"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(LinealError, match=message):
        lineal.fit(table.assign(gappy=table.a.where(table.x > 4)), formula=FORMULA, **options)


def test_memory_does_not_grow_with_clusters_times_levels(rng):
    count, levels = 60_000, 300
    table = {"x": rng.normal(size=count), "y": rng.normal(size=count), "id": np.arange(count) // 2}
    table["g"] = rng.integers(0, levels, count)
    lineal.fit(pd.DataFrame(table)[:2_000], formula="y ~ x + C(g)", cluster="id")
    tracemalloc.start()
    lineal.fit(table, formula="y ~ x + C(g)", cluster="id", diagnose=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * levels * count // 2 * 0.6


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("petersencl.csv", {"formula": "y ~ x", "cluster": ["firm", "year"]}),
        (
            "seatbelts.csv",
            {
                "formula": "log(drivers) ~ PetrolPrice + law",
                "covariance": "HAC",
                "time": "month",
                "lags": 6,
            },
        ),
    ],
)
def test_published_studies_equal_fixest(reference_data, file, options):
    path, expected = published(reference_data, file, **options)
    model = lineal.fit(path, **options)
    close(model.coefficients()[:, 1:3], np.c_[expected["estimate"], expected["std_error"]])
    assert model.record.uncertainty.test_df == expected["t_df"]
