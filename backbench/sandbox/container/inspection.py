"""Whether the engine and the image will do. Only a real launch tells."""

from collections.abc import Iterable
from contextlib import closing

from backbench.sandbox.container.engine import Engine, refusing
from backbench.sandbox.container.image import build_command, system_image
from backbench.sandbox.container.sandbox import ContainerSandbox
from backbench.sandbox.protocol import Machine, Mendable, Sandbox, SandboxError, SandboxUnavailable


def inspect(programs: Iterable[str]) -> str:
    """Returns one line that names the engine and the image."""
    with closing(Engine()) as engine, refusing("the container engine failed"):
        image = system_image(engine)
        engine.remove_abandoned()
        description = f"{engine.describe()} with the image {image.name} ({image.id})"
    with closing(ContainerSandbox(Machine())) as sandbox:
        try:
            sandbox.listen(80).close()
        except SandboxError as error:
            raise SandboxUnavailable(f"a container cannot serve port 80 ({error})") from error
        require_programs(sandbox, programs)
    return description


def require_programs(sandbox: Sandbox, paths: Iterable[str]) -> None:
    # No shell is used, since an agent can keep one from starting.
    if missing := [path for path in paths if not sandbox.scan([path])]:
        with closing(Engine()) as engine:
            name = system_image(engine).name
            raise Mendable(
                f"the image {name} lacks {', '.join(missing)}",
                f"run `{build_command(engine, name)}`",
            )
