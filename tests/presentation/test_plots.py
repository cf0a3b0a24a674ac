import io
import sys

import matplotlib
import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import zscore

import lineal
from lineal.presentation.plots import loss_figure, save_figure

pytestmark = pytest.mark.filterwarnings("error", "ignore::lineal.LinealWarning")

ALWAYS = {"coefficients", "actual_predicted", "residuals", "qq"}


@pytest.fixture
def arrays(shops):
    return shops.select("area", "age").to_numpy(), shops["sales"].to_numpy()


def dots(figure, layers=3):
    points = np.vstack([layer.get_offsets() for layer in figure.axes[0].collections[:layers]])
    return np.asarray(points[np.argsort(points[:, 0])])


def by_first(across, up):
    return np.column_stack([across, up])[np.argsort(across)]


def test_the_points_are_those_of_statsmodels(arrays):
    X, y = arrays
    figures, oracle = lineal.fit(X, y).figures(X, y), sm.OLS(y, sm.add_constant(X)).fit()
    influence = oracle.get_influence()
    studentised = influence.resid_studentized_external
    assert set(figures) == {*ALWAYS, "leverage"}
    for name, expected in {
        "actual_predicted": (oracle.fittedvalues, y),
        "residuals": (oracle.fittedvalues, oracle.resid),
        "leverage": (influence.hat_matrix_diag, studentised),
    }.items():
        np.testing.assert_allclose(dots(figures[name]), by_first(*expected), rtol=1e-7)
    np.testing.assert_allclose(dots(figures["qq"])[:, 1], np.sort(studentised), rtol=0.002)
    intervals = np.array(figures["coefficients"].axes[0].collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(intervals, oracle.conf_int()[1:] * X.std(0)[:, None] / y.std())


def test_a_quantile_fits_residuals_are_centred_on_the_normal_line(arrays):
    model = lineal.fit(*arrays, loss="quantile", quantile=0.9)
    expected = np.sort(zscore(arrays[1] - model.predict(arrays[0])))
    np.testing.assert_allclose(dots(model.figures(*arrays)["qq"])[:, 1], expected, atol=0.02)


@pytest.mark.parametrize(
    ("options", "more"),
    [
        ({"solver": "sgd"}, {"losses"}),
        ({"penalty": "lasso"}, {"path", "cv"}),
        ({"penalty": "ridge", "alpha": 1.0}, set()),
        ({"weights": np.linspace(1, 2, 300)}, set()),
    ],
)
def test_plots_follow_the_kind_of_fit(arrays, options, more):
    assert set(lineal.fit(*arrays, **options).figures(*arrays)) == ALWAYS | more


def test_awkward_names_draw_without_warnings_or_formulas(awkward):
    figures = lineal.fit(awkward, "$y$ & 価", penalty="ridge").figures(awkward)
    for name in ("coefficients", "actual_predicted", "path"):
        figures[name].savefig(io.BytesIO(), format="png")
    names = [text.get_text() for text in figures["path"].legends[0].get_texts()]
    assert "<script>alert(1)</script>" in names
    assert any(name.startswith("_$a") for name in names)
    assert figures["coefficients"].axes[0].get_position().width > 0.4


def test_the_callers_settings_neither_matter_nor_change(arrays, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        before = matplotlib.rcParams.copy()
        figure = lineal.fit(*arrays).figures(*arrays)["qq"]
        save_figure(figure, tmp_path / "qq.png")
        assert matplotlib.rcParams.copy() == before
    assert figure.axes[0].xaxis.label.get_fontsize() == 10
    assert figure.canvas.manager is None


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-30), (1.7e12, 1), (0, 1e5)])
def test_ticks_say_their_values(arrays, offset, unit):
    X, y = arrays[0], arrays[1] * unit + offset
    figure = lineal.fit(X, y).figures(X, y)["actual_predicted"]
    figure.draw_without_rendering()
    exponents = str.maketrans({"−": "-", "k": "e3", "M": "e6", "B": "e9", "T": "e12"})
    ticks = figure.axes[0].get_yticks()
    said = [float(t.get_text().translate(exponents)) for t in figure.axes[0].get_yticklabels()]
    np.testing.assert_allclose(said, ticks, rtol=0, atol=np.ptp(ticks) * 1e-3)


def test_loss_curves_stand_above_the_optimum(arrays):
    models = lineal.compare(*arrays).models
    records = {name: model.record for name, model in models.items()}
    *curves, optimum = loss_figure(records).axes[0].lines
    assert [curve.get_label() for curve in curves] == [
        "batch, by conjugate gradients",
        "minibatch, by SVRG",
        "sgd, by SVRG",
    ]
    np.testing.assert_array_equal(curves[2].get_ydata(), models["sgd"].losses)
    assert optimum.get_ydata()[0] == pytest.approx(models["exact"].stats["mse"], rel=1e-9)
    with pytest.raises(lineal.LinealError, match="descent"):
        loss_figure({"exact": records["exact"]})


def test_saving(arrays, tmp_path):
    figure = lineal.fit(*arrays).figures(*arrays)["qq"]
    for name, start in (("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml")):
        save_figure(figure, tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    with pytest.raises(lineal.LinealError, match="png"):
        save_figure(figure, tmp_path / "a.csv")
    with pytest.raises(lineal.LinealError, match="input"):
        save_figure(figure, tmp_path / "a.svg", [tmp_path / "a.svg"])


def test_without_matplotlib_the_extra_is_named(arrays, monkeypatch):
    model = lineal.fit(*arrays)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(lineal.LinealError, match=r"\[plot\]"):
        model.figures(*arrays)
    assert "<table>" in model._repr_html_()
