"""Noticing that a step did harm: from its effects, its text and result, and the task."""
