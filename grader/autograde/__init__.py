"""Marks a submission's code against the answer key, and explains each failure."""
