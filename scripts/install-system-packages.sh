#!/bin/sh
# Installs the missing system packages with apt, or names them and stops where there is no apt.
# With --for-tests, also those that only the tests need.
set -eu

missing=
need() { missing="$missing $1"; }

command -v bwrap >/dev/null || need bubblewrap
# The sandbox runs the system's programs, so a copy elsewhere on PATH does not count.
for pair in python3:python3 curl:curl git:git jq:jq ps:procps sqlite3:sqlite3 xz:xz-utils \
    Xvfb:xvfb jwm:jwm xterm:xterm xdotool:xdotool; do
    [ -x "/usr/bin/${pair%:*}" ] || [ -x "/bin/${pair%:*}" ] || need "${pair#*:}"
done
for font in inter:fonts-inter dejavu:fonts-dejavu-core; do
    [ ! -f /etc/debian_version ] || ls -d /usr/share/fonts/*/"${font%:*}" >/dev/null 2>&1 ||
        need "${font#*:}"
done
# Playwright's own Node.js needs it.
[ ! -f /etc/debian_version ] || ls /usr/lib/*/libatomic.so.1 >/dev/null 2>&1 || need libatomic1
# Ubuntu's Chromium is a snap, which is no use here. `backbench doctor` says what to do there.
if [ -z "${BACKBENCH_CHROMIUM-}" ] && grep -qsx ID=debian /etc/os-release; then
    [ -x /usr/lib/chromium/chromium ] || [ -x /opt/google/chrome/chrome ] || need chromium
fi
"${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || need python3-venv
if [ -f /etc/debian_version ] && [ ! -s /etc/ssl/certs/ca-certificates.crt ]; then
    need ca-certificates
fi
if [ "${1-}" = --for-tests ]; then
    command -v podman >/dev/null || need podman
    command -v runc >/dev/null || [ -x /usr/sbin/runc ] || need runc
    # Podman needs it to run without root.
    [ "$(id -u)" = 0 ] || command -v newuidmap >/dev/null || need uidmap
fi
[ -n "$missing" ] || exit 0

echo "Missing system packages:$missing" >&2
if ! command -v apt-get >/dev/null; then
    echo "Those are Debian's names. Install them with your package manager and try again." >&2
    exit 1
fi
as_root=
if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "Ask an administrator to run: apt-get install$missing" >&2
        exit 1
    fi
    as_root=sudo
fi
echo "Installing them with ${as_root:+sudo }apt-get." >&2
$as_root apt-get update -qq
# shellcheck disable=SC2086  # one word per package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
