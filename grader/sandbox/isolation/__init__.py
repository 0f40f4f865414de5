"""The operating system's walls around a submission's process."""
