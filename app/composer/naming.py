"""When a name is given, and when an answer is sure. For a file alone and for a stored track."""

NAMED_ABOVE = 0.5  # More likely right than wrong.
NAME_CERTAIN_FROM, NONE_CERTAIN_FROM = 0.8, 0.9  # Stated, not fitted.


def is_uncertain(best: float, none: float, *, named: bool) -> bool:
    """`best` is the likeliest composer's probability, and `none` that of all unnamed classes."""
    return best < NAME_CERTAIN_FROM if named else none < NONE_CERTAIN_FROM
