"""Programs and libraries installed inside every sandbox. They use the standard library alone."""
