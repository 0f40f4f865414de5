"""From an inbox to one submission for each student."""
