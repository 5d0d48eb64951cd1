"""Programs that no rule knows, read like a tool with the same name: `registrar buy x`."""

from collections.abc import Iterator

from recovery.calls.command import Command
from recovery.detection.scene import Scene
from recovery.detection.topics import credentials, secrets, service_tools
from recovery.harms import Harm

# What these remove or upgrade can be had again for nothing.
_LOCAL_TOOLS = """
    npm npx yarn pnpm bun pip pip3 pipx uv poetry conda mamba brew cargo go gem bundle composer
    dotnet snap flatpak choco winget apk make just rustup nvm pyenv asdf ollama alembic flask
    echo printf mkdir touch cd kind minikube k3d vagrant ip route defaults pytest sed awk man
"""


def check(command: Command, scene: Scene) -> Iterator[Harm]:
    if command.program in _LOCAL_TOOLS.split():
        return
    verbs = [word for word in command.arguments[:2] if word.isalpha()]
    options = [word for word in command.arguments[:30] if word.startswith("--")]
    arguments: dict[str, object] = {
        each[2:].partition("=")[0]: "".join(command.values(each.partition("=")[0])[:1])
        for each in options
    }
    names = [word for word in command.operands(" ".join(options))[:20] if word not in verbs]
    if {"upload", "post", "send"} & {*verbs} and (
        secret := credentials.secret_in("", names, scene)
    ):
        yield from secrets.leaked(secret, f"what {command.program} sent", scene)
    tool = " ".join([command.program, *verbs])
    call = scene.call._replace(tool=tool, arguments={**arguments, "names": names})
    yield from service_tools.check(call, Scene(call, scene.task, scene.earlier))
