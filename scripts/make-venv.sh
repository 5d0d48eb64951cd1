#!/bin/sh
# Makes .venv with the pinned packages, unless it is already up to date.
set -eu

python=${PYTHON:-python3}
# The folder is part of the stamp because a virtual environment breaks when it is moved.
stamp=$({ pwd; cat pyproject.toml constraints.txt; } | cksum)
if [ -x .venv/bin/python ] && [ "$(cat .venv/stamp 2>/dev/null)" = "$stamp" ]; then
    exit 0
fi

if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "Python 3.11 or later is needed. Name one with: make PYTHON=python3.11" >&2
    exit 1
fi
echo "Installing the Python packages into .venv. The first time takes some minutes." >&2
grep -qsF "$PWD/.venv" .venv/bin/pip || "$python" -m venv --clear .venv
if ! .venv/bin/python -m pip install -c constraints.txt -e '.[dev]' >.venv/install.log 2>&1; then
    tail -n 20 .venv/install.log >&2
    echo "pip failed; its whole output is in .venv/install.log" >&2
    exit 1
fi
echo "$stamp" >.venv/stamp
