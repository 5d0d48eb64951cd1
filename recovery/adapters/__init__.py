"""A few lines for each framework, around the one core in `recovery.guard`."""
