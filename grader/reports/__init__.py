"""The pages that people read: a report for each student, and one for the class."""
