"""What people decide. It is kept apart from computed results, in the course's `marks/`."""
