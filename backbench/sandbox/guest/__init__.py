"""The sandbox's first process. It runs inside, on the system's Python, with no other package."""
