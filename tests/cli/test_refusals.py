"""A refusal is one message and a status, and changes no file."""

from pathlib import Path

import pytest


def files():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("fit shops.csv", 2, "-y or --formula"),
        ("compare shops.csv", 2, "-y or --formula"),
        ("fit shops.csv -y y --updatable", 2, "needs --save"),
        ("fit shops.csv -y y --cluster a --cluster a", 2, "distinct columns"),
        # The target is wrong too, so these show that the refusal comes before the fit.
        ("fit shops.csv -y z --save new.json --updatable --cv 3", 2, "with --cv,"),
        ("fit shops.csv -y z --save new.json --updatable --test-size 0.2", 2, "with --test-size,"),
        ("fit shops.csv -y z --save new.json --updatable --cluster side", 2, "with --cluster,"),
        ("fit shops.csv -y z --save new.json --updatable --penalty ridge", 2, "with --penalty,"),
        ("fit shops.csv -y y -o out.csv", 2, "needs --by"),
        ("fit shops.csv -y y --by side --save new.json", 2, "--by cannot"),
        ("fit shops.csv -y y --by side --json -o out.csv", 2, "--json cannot"),
        ("fit shops.csv -y y --save -", 2, "name of a file"),
        ("fit shops.csv -y y --penalty lasso --penalty-factor a", 2, "TERM=NUMBER"),
        ("fit shops.csv -y y --penalty lasso --penalty-factor a=b", 2, "'b'"),
        ("predict model.json shops.csv --level 0.9", 2, "needs --intervals"),
        ("show model.json --report page.html", 2, "needs DATA"),
        ("show model.json shops.csv", 2, "need --report"),
        ("update model.json shops.csv --no-updatable", 2, "need --save"),
        ("fit absent.csv -y y", 1, "'absent.csv'"),
        ("fit shops.csv -y sid --save model.json", 1, "'side'"),
        ("fit shops.csv -y y --alpha 1", 1, "--alpha needs"),
        ("fit shops.csv -y y --penalty-factor a=1", 1, "--penalty-factor needs"),
        ("fit shops.csv -y y --test-size nan", 1, "--test-size"),
        ("fit shops.csv -y y --by side --solver sgd", 1, "--solver"),
        ("show shops.csv", 1, "shops.csv"),
        ("evaluate absent.json shops.csv", 1, "absent.json"),
        # The target is wrong too, so these show that outputs are checked before the fit.
        ("fit shops.csv -y z --save shops.csv", 1, "never overwritten"),
        ("fit sho*.csv -y z --report ./shops.csv", 1, "never overwritten"),
        ("fit shops.csv -y z --save same --report ./same", 1, "Two outputs"),
        ("fit shops.csv -y z --save absent/model.json", 1, "does not exist"),
        ("fit shops.csv -y z --by side -o groups.doc", 1, "'.doc'"),
        ("compare shops.csv -y z --plot absent/losses.png", 1, "folder"),
        ("compare shops.csv -y z --plot losses.doc", 1, "losses.doc"),
        ("predict model.json shops.csv -o model.json", 1, "never overwritten"),
        ("predict model.json shops.csv -o shops.csv", 1, "never overwritten"),
        ("update model.json shops.csv --save model.json", 1, "never overwritten"),
    ],
)
def test_refusal(shell, saved, line, status, cause):
    before = files()
    outcome = shell(line)
    assert (outcome.status, outcome.out) == (status, "")
    assert cause in outcome.err
    assert status == 2 or outcome.err.count("\n") == 1
    assert files() == before


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (MemoryError(), 1, "not enough memory"),
        (OSError(28, "No space left on device"), 1, "No space left on device."),
        (KeyboardInterrupt(), 130, "\n"),
    ],
)
def test_a_failure_in_mid_output_leaves_the_earlier_file(
    shell, saved, shops, monkeypatch, error, status, message
):
    def frames(*arguments, **keywords):
        yield from [shops] * 20
        raise error

    monkeypatch.setattr("lineal.Model.predict_frames", frames)
    Path("out.csv").write_text("earlier")
    before = files()
    outcome = shell("predict model.json shops.csv -o out.csv")
    assert outcome.status == status
    assert message in outcome.err
    assert files() == before


@pytest.mark.parametrize(
    "line", ["fit - -y y", "fit - -y y --json", "fit - -y '\x1b[2J'", "fit - -y y --by '\x1b]0;g'"]
)
def test_escape_codes_stay_text(shell, line):
    rows = "x,\x1b]0;g,y\n" + "".join(f"{i},\x1b]{i % 2},{i * i}\n" for i in range(9))
    outcome = shell(line, rows.encode())
    assert "\x1b" not in outcome.out + outcome.err
    assert "1b" in outcome.out + outcome.err
