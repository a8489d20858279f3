from mirzoo.results.columns import meanings


def test_columns_named_after_a_condition_or_a_time_have_a_meaning():
    found = meanings(["probability_in_a_at_b", "effect_in_treated", "probability_differs", "effect_at_4h", "own"])
    assert ["condition" in meaning for meaning in found.values()] == [True, True, True, False]
