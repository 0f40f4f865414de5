"""A run over one inbox, from its files to its folder of reports."""
