"""Who the students are: their record, the roster, and how names match."""
