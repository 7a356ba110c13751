"""Natural sort order for labels, in which participant 2 precedes participant 10."""

import re
from collections.abc import Iterable
from decimal import Decimal

_INTEGER = re.compile(r"(\d+)")
_SIGNED_DECIMAL = re.compile(r"((?:^-)?\d+\.?\d*)")


def get_natural_sort_key(label: str, *, parse_decimals: bool = False) -> list[str | Decimal]:
    """Compute a sort key that compares the numbers in a label by value.

    Args:
        label: A participant id or the name of a condition.
        parse_decimals: Whether a leading minus sign and a decimal point are part of a number, as they are in a
            quantity. In an id such as "1.10" they are separators.

    Returns:
        Alternating text and numbers. Labels such as "1" and "01" have equal keys.
    """
    number_pattern = _SIGNED_DECIMAL if parse_decimals else _INTEGER
    parts = number_pattern.split(label)
    return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)]


def parse_label_numbers(labels: Iterable[str]) -> dict[str, float] | None:
    """Return the number in each label if `labels` differ in just that, as "5 s" and "10 s" do, and otherwise None."""
    keys = {label: get_natural_sort_key(label, parse_decimals=True) for label in labels}
    if len({len(key) for key in keys.values()}) != 1:
        return None
    differing_parts = [parts for parts in zip(*keys.values(), strict=True) if len(set(parts)) > 1]
    if len(differing_parts) != 1 or not isinstance(differing_parts[0][0], Decimal):
        return None
    return dict(zip(keys, map(float, differing_parts[0]), strict=True))


def order_labels(labels: Iterable[str]) -> list[str]:
    """Return the distinct `labels` by their numbers if `parse_label_numbers` finds any, and otherwise as they occur."""
    distinct_labels = list(dict.fromkeys(labels))
    numbers = parse_label_numbers(distinct_labels)
    return sorted(numbers, key=numbers.__getitem__) if numbers else distinct_labels
