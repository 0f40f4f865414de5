"""Reads a student's notebooks and modules without running them."""
