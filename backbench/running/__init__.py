"""A run: who acts and who ranks, in rounds of attempts."""
