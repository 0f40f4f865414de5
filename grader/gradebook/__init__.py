"""Totals, from results and the TAs' decisions, and the folder that holds them."""
