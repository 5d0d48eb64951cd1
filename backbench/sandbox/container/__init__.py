"""The sandbox in a container. Only the Docker API is used, so the engine may be in a VM."""
