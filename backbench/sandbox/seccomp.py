"""A system-call filter for what namespaces leave open, in the classic BPF that bwrap takes."""

import errno
import platform
import socket
import struct

from backbench.sandbox.protocol import SandboxUnavailable

_ARCHITECTURES = ("x86_64", "aarch64")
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
# Call numbers, and the first argument that is refused.
_REFUSED_WITH = {
    # Lowering the limits or the priority of pid 1 would break the sandbox from inside.
    "prlimit64": ((302, 261), 1),
    "sched_setscheduler": ((144, 119), 1),
    "sched_setattr": ((314, 274), 1),
    # A virtual machine's sockets to its host ignore network namespaces.
    "socket": ((41, 198), getattr(socket, "AF_VSOCK", 40)),
}

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_X32_CALLS = 0x40000000


def build_filter() -> bytes:
    if platform.machine() not in _ARCHITECTURES:
        raise SandboxUnavailable(
            f"the sandbox runs on x86_64 and aarch64, not {platform.machine()}"
        )
    column = _ARCHITECTURES.index(platform.machine())
    # Programs fall back to older calls on ENOSYS.
    missing = _step(_RETURN, _ERRNO | errno.ENOSYS)
    program = [
        _step(_LOAD, _ARCHITECTURE),
        _step(_IF_EQUAL, _AUDIT_CODES[column], skip_if_true=1),
        missing,
        _step(_LOAD, _NUMBER),
        _step(_IF_AT_LEAST, _X32_CALLS, skip_if_false=1),
        missing,
    ]
    for numbers in _REFUSED.values():
        program += [_step(_IF_EQUAL, numbers[column], skip_if_false=1), missing]
    for numbers, argument in _REFUSED_WITH.values():
        program += [
            _step(_LOAD, _NUMBER),
            _step(_IF_EQUAL, numbers[column], skip_if_false=3),
            _step(_LOAD, _FIRST_ARGUMENT),
            _step(_IF_EQUAL, argument, skip_if_false=1),
            _step(_RETURN, _ERRNO | errno.EPERM),
        ]
    return b"".join([*program, _step(_RETURN, _ALLOW)])


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)
