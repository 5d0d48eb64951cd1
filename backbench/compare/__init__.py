"""Judging runs against each other, and turning judgments and outcomes into preference data."""
