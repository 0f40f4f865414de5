"""Results as plain values: how they are converted, compared, and encoded for another process."""
