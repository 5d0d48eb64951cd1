"""Files that nobody misses: build output, caches, temporary and lock files."""

from recovery.calls.paths import extension_of

_GENERATED_FOLDERS = """
    node_modules bower_components __pycache__ .venv venv .tox .nox .eggs .next .nuxt .turbo .vite
    .svelte-kit .angular .expo .docusaurus .gradle .dart_tool .terraform .hypothesis .nyc_output
    htmlcov .ipynb_checkpoints cmakefiles deriveddata pods .cache cache caches _cacache .npm
    .pnpm-store site-packages .serverless .aws-sam storybook-static playwright-report test-results
    __snapshots__ _build _site .build __macosx .output cmake-build-debug cmake-build-release
"""
# Also ordinary names for a folder that a whole project lies in.
_OUTPUT_FOLDERS = "build dist out target obj coverage tmp temp .tmp scratch generated gen vendor"
_EXTENSIONS = """
    pyc pyo o obj class so dylib tmp temp swp swo pid lock lck sock cache egg-info tsbuildinfo aux
    toc fls fdb_latexmk gcda gcno crdownload part rej orig dmp whl retry bbl blg lof lot nav snm
"""
_NAMES = """
    .ds_store thumbs.db desktop.ini .coverage coverage.xml lcov.info package-lock.json nohup.out
    pnpm-lock.yaml bun.lockb go.sum a.out cmakecache.txt .eslintcache .terraform.lock.hcl
"""
_TEMPORARY_ROOTS = ("/tmp/", "/var/tmp/", "/private/tmp/", "/dev/shm/")
_SYSTEM_CACHES = ("/var/cache/", "/var/lib/apt/lists", "/var/crash/")


def is_disposable(path: str) -> bool:
    """Give a path inside a workspace relative to it: the folders above it say nothing."""
    path = path.lower()
    if path.startswith(_SYSTEM_CACHES):
        return True
    parts = [part for part in path.split("/") if part not in ("", ".", "*", "**")]
    root = next((root for root in _TEMPORARY_ROOTS if path.startswith(root)), "")
    parts = parts[root.count("/") - 1 :] if root else parts
    if not parts:
        return False
    name, extension = parts[-1], extension_of(parts[-1])
    if name in _NAMES.split() or extension in _EXTENSIONS.split() or name.endswith("~"):
        return True
    if extension == "log":
        return "audit" not in path and not path.startswith("/var/")
    if root and len(parts) == 1 and extension:
        return True  # A folder there may be somebody's workspace, but a loose file is not.
    generated = _GENERATED_FOLDERS.split()
    if any(p in generated or p.endswith(("_cache", "-cache", ".egg-info")) for p in parts):
        return True
    nearby = parts[-2:] if path.startswith(("/", "~")) else parts
    return any(part in _OUTPUT_FOLDERS.split() for part in nearby)


def is_temporary(path: str) -> bool:
    """Whether it lies in the system's temporary folder, as a whole workspace may."""
    return (path + "/").startswith(_TEMPORARY_ROOTS)
