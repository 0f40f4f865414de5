"""The code that shares a process with a submission. It never sees a key, and the harness trusts none of it."""
