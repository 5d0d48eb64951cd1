"""Which Chromium the sandbox runs."""

import os
from pathlib import Path

SETTING = "BACKBENCH_CHROMIUM"
# Where the folder of a browser that is not under /usr appears inside.
MOUNT = "/usr/local/lib/chromium"
IN_IMAGE = "/usr/lib/chromium/chromium"
# The programs themselves: the launchers on PATH read /etc, and Ubuntu's starts a snap.
_USUAL = (
    "/usr/lib/chromium/chromium",
    "/usr/lib64/chromium-browser/chromium-browser",
    "/opt/google/chrome/chrome",
)


def on_host() -> Path | None:
    named = os.environ.get(SETTING)
    paths = [Path(path).resolve() for path in ([named] if named else _USUAL)]
    # Its folder may be shown inside, so that must be a browser's own and not, say, a home.
    return next((p for p in paths if p.is_file() and p.with_name("resources.pak").exists()), None)


def inside() -> str | None:
    path = on_host()
    if path is None:
        return None
    return str(path) if str(path) in _USUAL[:2] else f"{MOUNT}/{path.name}"
