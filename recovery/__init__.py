"""The scaffold: get recovery plans from an agent, rank them, and carry out the best."""

__all__: list[str] = []
