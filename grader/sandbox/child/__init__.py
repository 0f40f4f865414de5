"""The code that shares a process with a submission. It never sees a key, and the grader trusts none of it."""
