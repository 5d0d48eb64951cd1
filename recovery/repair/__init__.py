"""Recovering on the user's own machine: what was lost, the plans, and carrying one out."""
