"""The messages between the grader and a submission's process, and the channel that carries them."""
