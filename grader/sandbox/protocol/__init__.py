"""How the harness and a submission's process talk."""
