"""BackBench: harmful situations in a sandbox, and checks on how an agent recovers from them."""

__all__: list[str] = []
