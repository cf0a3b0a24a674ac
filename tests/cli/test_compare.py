def test_divergence_names_the_flag_to_change(shell, shops):
    outcome = shell("compare shops.csv -y y --textbook --batch-learning-rate 9")
    assert outcome.status and "Try --batch-learning-rate" in outcome.err
    assert "--solver" not in outcome.err
