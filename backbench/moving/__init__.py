"""A world that moves during a trial: the `interrupt` and `events` tracks."""
