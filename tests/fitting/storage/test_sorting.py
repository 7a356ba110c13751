"""Natural sort order."""

from fitting.storage.sorting import get_natural_sort_key


def test_integers_in_ids_sort_by_value():
    expected = ["1.2", "1.10", "2", "10", "a", "p2", "p10"]
    labels = sorted(expected)
    assert sorted(labels, key=get_natural_sort_key) == expected


def test_signed_decimals_in_quantities_sort_by_value():
    expected = ["-10", "-2", "0.25", "0.5", "limit_5s", "limit_10s"]
    labels = sorted(expected)
    assert sorted(labels, key=lambda label: get_natural_sort_key(label, parse_decimals=True)) == expected
