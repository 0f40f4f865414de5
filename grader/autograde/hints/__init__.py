"""Names the likely mistake behind a failure."""
