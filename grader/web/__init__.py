"""`grade mark`: the local page, and the spreadsheet, through which TAs make their decisions."""
