"""Live trials, and the processes and machines that hold them."""
