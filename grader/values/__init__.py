"""Plain values: how results are made into them, compared and encoded."""
