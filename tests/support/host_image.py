"""An image made of the host's own packages, since the tests may have no registry to pull from."""

import os
import re
import subprocess
import tarfile
from pathlib import Path

import playwright

from backbench.sandbox import chromium, layout

PACKAGES = [
    *("bash", "coreutils", "dash", "debianutils", "diffutils", "findutils", "grep", "gzip"),
    *("hostname", "libc-bin", "mawk", "ncurses-base", "sed", "tar", "util-linux"),
    *("curl", "git", "jq", "procps", "python3", "sqlite3", "xz-utils"),
    *("fonts-dejavu-core", "fonts-inter", "jwm", "libnss3", "xdotool", "xterm", "xvfb"),
]
# Large, and never used.
UNWANTED_PACKAGES = re.compile(r"perl$|dpkg|debconf|libgl1-mesa-dri|mesa-libgallium")
UNWANTED_FILES = re.compile(r"/usr/share/(doc|info|locale|man)/|/var/|/etc/(?!alternatives)")


def write_root(stream):
    """Writes the file system as a tar archive."""
    browser, node = chromium.on_host(), Path(playwright.__file__).with_name("driver") / "node"
    listed = _output("dpkg-query", "--listfiles", *_with_dependencies(PACKAGES)).splitlines()
    libraries = re.findall(r"=> (/\S+)", _output("ldd", browser, node))
    paths = [path for path in listed + libraries if path[:1] == "/" and not os.path.isdir(path)]
    paths += ["/bin", "/sbin", "/lib", "/lib64", "/usr/bin/awk", "/usr/bin/which"]
    with tarfile.open(fileobj=stream, mode="w|", bufsize=1 << 20, copybufsize=1 << 20) as archive:
        for path in sorted({each for named in paths for each in _with_targets(named)}):
            if not UNWANTED_FILES.match(path):
                archive.add(path, recursive=False)
        archive.add("/var/cache/fontconfig", "/etc/fonts/cache")
        archive.add(node, layout.NODE)
        for path in browser.parent.iterdir():
            name = "chromium" if path == browser else path.name
            archive.add(path, Path(chromium.IN_IMAGE).with_name(name))


def _with_dependencies(packages):
    fields = "${db:Status-Status}\t${Package}\t${binary:Package}\t${Pre-Depends},${Depends}\n"
    rows = [line.split("\t") for line in _output("dpkg-query", "-Wf", fields).splitlines()]
    installed = {name: rest for status, name, *rest in rows if status == "installed"}
    found = [name for name in packages if name in installed]
    for name in found:
        for needed in re.findall(r"(?:^|[,|]) ?([\w.+-]+)", installed[name][1]):
            if needed in installed and needed not in found and not UNWANTED_PACKAGES.match(needed):
                found.append(needed)
    return [installed[name][0] for name in found]


def _with_targets(path):
    while os.path.lexists(path):
        path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        yield path
        if not os.path.islink(path) or os.path.isdir(path):
            return
        path = os.path.join(os.path.dirname(path), os.readlink(path))


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
