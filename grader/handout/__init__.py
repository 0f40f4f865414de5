"""What students receive, and how they check and pack their work with it."""
