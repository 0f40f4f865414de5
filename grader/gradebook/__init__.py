"""The term's database, and the totals that follow from it."""
