"""Models saved in format 1 keep its rules. `answers.jsonl` holds what that release gave."""

import json
from pathlib import Path

import numpy as np
import pytest

import lineal

SAVED = Path(__file__).parent / "saved" / "rules"
ROWS = SAVED / "new-rows.csv"  # with gaps, unseen levels and odd spellings
ANSWERS = [json.loads(line) for line in (SAVED / "answers.jsonl").read_text().splitlines()]


def assert_same(actual, expected):
    np.testing.assert_allclose(actual, np.array(expected, float), rtol=1e-11)


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: answer["model"])
def test_an_old_model_answers_as_it_did_and_after_saving_again(answer, tmp_path):
    old = lineal.load(SAVED / f"{answer['model']}.json")
    old.save(tmp_path / "again.json", updatable="updated" in answer)
    for model in (old, lineal.load(tmp_path / "again.json")):
        assert_same(model.predict(ROWS, unseen="missing"), answer["prediction"])
        assert_same(model.evaluate(ROWS, unseen="average")["mse"], answer["mse"])
        if "high" in answer:
            assert_same(model.intervals(ROWS, unseen="average")["high"].to_numpy(), answer["high"])
        if "updated" in answer:
            assert_same(model.update(ROWS).coef, answer["updated"])
        explained = model.explain(ROWS, unseen="missing").to_numpy()
        assert_same(explained.sum(axis=1), answer["prediction"])
