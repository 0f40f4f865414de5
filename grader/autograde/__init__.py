"""From a submission and a key to a result."""
