import pytest

import lineal


@pytest.fixture
def model(shell, shops):
    shell("fit shops.csv --formula 'y ~ a * side + b' --covariance HC1 --save model.json")
    shell("fit shops.csv --formula 'y ~ a' --save small.json")
    return lineal.load("model.json")


def test_show_answers_as_the_library_does(shell, model, shops):
    asked = (
        "show model.json shops.csv --anova 3 --against small.json --covariance-matrix --slopes "
        "--contrast 'a - b' --test 'a = 2' --test 'b = -3' --means side --pairwise --at a=1.5"
    )
    assert shell(f"{asked} --json").json == {
        "anova": model.joint_tests(3).to_dicts(),
        "against": model.f_test(lineal.load("small.json")),
        "covariance_matrix": model.covariance_matrix().to_dicts(),
        "contrast": model.contrast("a - b").to_dicts(),
        "test": model.test("a = 2", "b = -3"),
        "means": model.means("side", pairwise=True, at={"a": 1.5}).to_dicts(),
        "slopes": model.slopes("shops.csv").to_dicts(),
    }
    assert "north - south" in shell(asked).out


def test_show_lists_effects_and_takes_a_level(shell, shops):
    shell("fit shops.csv --formula 'y ~ a | side' --save within.json")
    model = lineal.load("within.json")
    assert shell("show within.json --effects --contrast a --level 0.8 --json").json == {
        "contrast": model.contrast("a", level=0.8).to_dicts(),
        "effects": model.effects().to_dicts(),
    }


def test_table_prints_what_the_library_gives(shell, model):
    printed = shell("table small.json model.json --name S --name M --stars --format latex").out
    models = {"S": lineal.load("small.json"), "M": model}
    assert printed == lineal.table(models, "latex", stars=True) + "\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("show model.json --slopes", "needs DATA"),
        ("show model.json --pairwise", "need --means"),
        ("show model.json --means side --at a=high", "needs a number"),
        ("show model.json --contrast c", "no term 'c'"),
        ("table model.json small.json --name A", "for each model"),
        ("fit shops.csv --formula 'y ~ 1 | a ~ b' --save m.json --updatable", "with instruments"),
    ],
)
def test_refusals(shell, model, line, message):
    outcome = shell(line)
    assert outcome.status
    assert message in outcome.err
