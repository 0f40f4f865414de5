"""Returns grades and reports: as tables for an LMS or a spreadsheet, and by mail."""
