"""From a finished trial to its verdict and score."""
