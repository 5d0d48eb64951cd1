"""Starting a sandbox of the chosen kind."""

from backbench.sandbox.bubblewrap import BubblewrapSandbox
from backbench.sandbox.choice import SandboxKind
from backbench.sandbox.protocol import Machine, Sandbox


def start_sandbox(kind: SandboxKind, machine: Machine) -> Sandbox:
    if kind == "bubblewrap":
        return BubblewrapSandbox(machine)
    from backbench.sandbox.container.sandbox import ContainerSandbox  # It needs an extra.

    return ContainerSandbox(machine)
