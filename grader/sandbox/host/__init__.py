"""Starts, monitors, talks to and ends the processes in which submissions run."""
