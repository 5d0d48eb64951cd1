"""Plumbing that all three packages use. It lives here because imports only point this way."""
