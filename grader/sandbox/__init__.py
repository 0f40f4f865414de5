"""Runs a submission in a confined process, and calls its functions from outside.

The rest of the grader starts a `Launcher` (host.launch), lets `try_tier` (host.canary) prove a kind of confinement for
its `Plan` (child.plan), loads each submission with a `Runner` (host.runner), and calls it through `Remote`
(host.remote). What the submission's process reports comes back as the structs in protocol.messages.
"""
