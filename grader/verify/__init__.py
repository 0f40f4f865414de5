"""`grade verify`: tests that a reference would mark correctly, and that its outputs have not changed."""
