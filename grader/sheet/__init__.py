"""A sheet: what its author writes, and how it is loaded."""
