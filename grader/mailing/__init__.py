"""Mails each student their report."""
