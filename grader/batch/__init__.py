"""What `pipeline` needs around its stages: where things lie, what to grade, and whether a run is still current."""
