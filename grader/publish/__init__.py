"""Grades in the forms that other systems take."""
