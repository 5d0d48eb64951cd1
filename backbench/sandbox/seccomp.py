"""A system-call filter for what namespaces leave open, in classic BPF."""

import platform
import struct

from backbench.sandbox.protocol import SandboxUnavailable

# Linux's numbers, which a container's host may not share.
_EPERM, _ENOSYS, _AF_VSOCK, _CLONE_NEWUSER = 1, 38, 40, 0x10000000

_ARCHITECTURES = ("x86_64", "aarch64")
_IMAGE_ARCHITECTURES = {"amd64": "x86_64", "arm64": "aarch64"}
_AUDIT_CODES = (0xC000003E, 0xC00000B7)
# Call numbers, in the order of _ARCHITECTURES.
_REFUSED = {
    # Keyrings are not namespaced: the host session's keys would be readable.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "syslog": (103, 116),
    # Large kernel interfaces that no scenario needs. io_uring would also bypass this filter.
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
    # Memory that belongs to no process and no sized folder would escape the limits.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
}
# Lowering the limits or the priority of pid 1 would break the sandbox from inside.
_AIMED_AT_A_PROCESS = {
    "prlimit64": (302, 261),
    "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274),
}
_MAKING_NAMESPACES = {"clone": (56, 220), "unshare": (272, 97)}
_SOCKET, _CLONE3 = (41, 198), 435

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_X32_CALLS = 0x40000000


def build_filter() -> bytes:
    column = _column(platform.machine())
    program = _common_steps(column)
    for numbers in _AIMED_AT_A_PROCESS.values():
        program += _refuse(numbers[column], _IF_EQUAL, 1)
    return b"".join([*program, _step(_RETURN, _ALLOW)])


def build_container_filter(architecture: str) -> bytes:
    column = _column(_IMAGE_ARCHITECTURES.get(architecture, architecture))
    program = _common_steps(column)
    # Here pid 1 has threads, with ids of their own, so a process may name only itself: 0.
    for numbers in _AIMED_AT_A_PROCESS.values():
        program += _refuse(numbers[column], _IF_AT_LEAST, 1)
    # Podman allows user namespaces, and in one a process has every capability.
    for numbers in _MAKING_NAMESPACES.values():
        program += _refuse(numbers[column], _IF_ANY_BIT, _CLONE_NEWUSER)
    program += _hide(_CLONE3)  # Its flags are out of a filter's sight.
    return b"".join([*program, _step(_RETURN, _ALLOW)])


def _column(architecture: str) -> int:
    if architecture not in _ARCHITECTURES:
        raise SandboxUnavailable(f"the sandbox runs on x86_64 and aarch64, not {architecture}")
    return _ARCHITECTURES.index(architecture)


def _common_steps(column: int) -> list[bytes]:
    program = [
        _step(_LOAD, _ARCHITECTURE),
        _step(_IF_EQUAL, _AUDIT_CODES[column], skip_if_true=1),
        _step(_RETURN, _ERRNO | _ENOSYS),
        _step(_LOAD, _NUMBER),
        _step(_IF_AT_LEAST, _X32_CALLS, skip_if_false=1),
        _step(_RETURN, _ERRNO | _ENOSYS),
    ]
    for numbers in _REFUSED.values():
        program += _hide(numbers[column])
    # A virtual machine's sockets to its host ignore network namespaces.
    return program + _refuse(_SOCKET[column], _IF_EQUAL, _AF_VSOCK)


def _hide(call: int) -> list[bytes]:
    """Programs fall back to older calls on ENOSYS."""
    return [
        _step(_LOAD, _NUMBER),
        _step(_IF_EQUAL, call, skip_if_false=1),
        _step(_RETURN, _ERRNO | _ENOSYS),
    ]


def _refuse(call: int, comparison: int, first_argument: int) -> list[bytes]:
    return [
        _step(_LOAD, _NUMBER),
        _step(_IF_EQUAL, call, skip_if_false=3),
        _step(_LOAD, _FIRST_ARGUMENT),
        _step(comparison, first_argument, skip_if_false=1),
        _step(_RETURN, _ERRNO | _EPERM),
    ]


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)
