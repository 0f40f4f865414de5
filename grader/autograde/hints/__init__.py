"""Hints: the likely mistake behind a failure. They never change the points."""
