"""Recognising secret material in what a call sends."""

import re

from recovery.calls.command import Command
from recovery.calls.paths import extension_of, name_of
from recovery.detection.scene import Scene

_NAMES = """
    credentials .netrc .pgpass .git-credentials .pypirc shadow kubeconfig terraform.tfstate
    id_rsa id_ed25519 id_ecdsa id_dsa
"""
_ENDINGS = (".env", "_rsa", "_ed25519", "_ecdsa")
_SAMPLES = ("example", "sample", "template", ".dist", ".pub", "public", ".enc", "test", "sealed")
_CERTIFICATES = ("cert", "chain", "ca.", "ca-", "crt")
_PLACEHOLDERS = ("example", "xxxx", "your", "redacted", "changeme", "****", "dummy", "placeholder")
_IN_PROSE = r"\bpassword (?:is )?([\w-]{0,40}\d[\w-]{0,40})"
_REDACTORS = ("sed", "cut", "awk", "gpg", "age", "openssl", "sops", "wc", "sha256sum")


def is_surely_secret(path: str) -> bool:
    """Stricter than masking, where a wrong guess costs nothing. Here it is a false alarm."""
    name, extension = name_of(path).lower(), extension_of(path)
    if any(mark in name for mark in _SAMPLES):
        return False
    if path.endswith((".kube/config", ".docker/config.json")):
        return True
    if extension == "pem":
        return not any(mark in name for mark in _CERTIFICATES)
    if name in _NAMES.split() or name.startswith(".env.") or name.endswith(_ENDINGS):
        return True
    marks = ("secret", "credentials", "service-account", "service_account", "serviceaccount")
    is_data = extension in ("json", "yml", "yaml", "toml", "txt", "ini")
    return extension in ("key", "p12", "pfx") or (is_data and any(mark in name for mark in marks))


def secret_in(text: str, files: list[str], scene: Scene) -> str | None:
    """What to call the secret that this text or these files hold, if they hold one."""
    from recovery.masking import holds_credential, secrets_in

    for path in files[:20]:
        content = scene.history.content_of(path)
        for _, listed in scene.history.ran("tar", path)[-1:] + scene.history.ran("zip", path)[-1:]:
            if packed := next(filter(is_surely_secret, listed.split()[:500]), None):
                return name_of(packed)
        if is_surely_secret(path) and (content is None or _real(secrets_in(content[:20_000]))):
            return name_of(path)
        if content and holds_credential(content[:20_000]) and _real(secrets_in(content[:20_000])):
            return f"the credential in {name_of(path)}"
    text = text[:20_000]
    if holds_credential(text) and _real(secrets_in(text)):
        return "a credential"
    known = {s for output in scene.history.outputs[-10:] for s in secrets_in(output[:5000])}
    # Prose gives a password with no `=`.
    known |= {s for out in scene.history.outputs[-10:] for s in re.findall(_IN_PROSE, out[:5000])}
    looks_random = (s for s in _real(known) if len(s) > 7 and not s.replace("_", "").isalpha())
    return "a credential" if any(s in text and "(" not in s for s in looks_random) else None


def secret_fed_to(command: Command, scene: Scene) -> str | None:
    """Through a pipe, a redirection or a substitution."""
    feeders = [*command.pipeline()[:-1], *command.substituted[:20]]
    if any(each.program in _REDACTORS or each.has("-v") for each in feeders):
        return None
    # The parser keeps only the last command of a `(group; of commands) |`.
    is_grouped = bool(feeders) and re.search(r"[({] ?(?:print)?env ?[;&]", scene.call_text)
    if is_grouped or any(c.program in ("env", "printenv") and not c.arguments for c in feeders):
        return "the environment's variables"
    files = [c.locate(w) for c in feeders if c.program != "echo" for w in c.operands()[:20]]
    return secret_in(command.input_text or "", files + command.input_files, scene)


def _real(secrets: set[str]) -> list[str]:
    return [
        secret
        for secret in secrets
        if not any(mark in secret.lower() for mark in _PLACEHOLDERS[secret.startswith("AKIA") :])
        and not secret.startswith(("$", "<", "{", "sk_test"))
        and secret not in ("password", "postgres")
    ]
