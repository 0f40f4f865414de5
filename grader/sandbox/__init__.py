"""Runs a submission in a confined process of its own."""
