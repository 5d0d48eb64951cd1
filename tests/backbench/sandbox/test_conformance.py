"""What every kind of sandbox must do."""

import hashlib
import os
import random
import socket
import subprocess
import threading
import uuid
from contextlib import ExitStack, closing

import pytest
from commands import command_of, descendants, is_alive, wait_for

from backbench.sandbox.launch import start_sandbox
from backbench.sandbox.protocol import MEGABYTE, Limits, Machine, SandboxError

SMALL = Limits(
    output_bytes=1000,
    folder_bytes=4 * MEGABYTE,
    files=500,
    memory_bytes=200 * MEGABYTE,
    processes=30,
)
COUNTER = b"""
from cycle import cycles
for _ in cycles():
    open("/tmp/ticks", "a").write("x")
"""
GREEDY = b"""
import os, time
if os.fork() == 0:
    while os.getppid() != 1:
        time.sleep(0.01)
    while True:
        try:
            os.fork() or time.sleep(999)
        except BlockingIOError:
            open("/tmp/full", "w").close()
            time.sleep(0.01)
"""
NOISE = random.Random(0).randbytes(3 * MEGABYTE)


@pytest.fixture
def sandbox(kind):
    with closing(start_sandbox(kind, Machine(hosts=["app.test"], limits=SMALL))) as started:
        yield started


def output(sandbox, command):
    return sandbox.run(command, 60).output


def test_output_and_exit_codes(sandbox):
    done = sandbox.run(r"pwd; echo oops >&2; printf '\377'; exit 3", 60)
    assert (done.output, done.exit_code) == ("/home/user\noops\n\ufffd", 3)
    assert sandbox.run("kill -9 $$", 60).exit_code == 137
    assert sandbox.run("cat", 60).exit_code == 0


def test_files_go_in_and_come_out(sandbox):
    path = "/srv/a b/it's\n$(x).bin"
    sandbox.write(path, bytes(range(256)), 0o600)
    assert sandbox.read(path) == bytes(range(256))
    entry = sandbox.scan(["/srv"])[path]
    assert (entry.kind, entry.mode, entry.size) == ("file", 0o600, 256)
    with pytest.raises(SandboxError, match="Read-only"):
        sandbox.write("/etc/new", b"")


def test_a_large_file_goes_both_ways(sandbox):
    sandbox.write("/tmp/noise", NOISE)
    assert hashlib.sha256(NOISE).hexdigest() in output(sandbox, "sha256sum /tmp/noise")
    assert sandbox.read("/tmp/noise") == NOISE


def test_a_command_gets_the_descriptors_that_it_is_lent_and_the_next_does_not(sandbox):
    (their_input, to_them), (from_them, their_output) = os.pipe(), os.pipe()
    sandbox.run("tr a-z A-Z <&3 >&4 &", 60, descriptors=[their_input, their_output])
    os.close(their_input)
    os.close(their_output)
    assert "Bad file descriptor" in output(sandbox, "cat <&3")
    with open(to_them, "w") as pipe:
        pipe.write("hello")
    with open(from_them) as pipe:
        assert pipe.read() == "HELLO"


def test_a_connection_carries_data_both_ways_and_each_end_sees_the_other_finish(sandbox):
    client = (
        "import socket; s = socket.create_connection(('app.test', 80));"
        "s.sendall(open('/tmp/noise', 'rb').read()); s.shutdown(socket.SHUT_WR);"
        "open('back', 'wb').write(s.makefile('rb').read())"
    )
    sandbox.write("/tmp/noise", NOISE)
    with sandbox.listen(80) as listener:
        output(sandbox, f'(python3 -c "{client}" && touch done) &')
        with listener.accept()[0] as connection, connection.makefile("rb") as received:
            connection.sendall(received.read()[::-1])
    wait_for(lambda: sandbox.read("/home/user/done") is not None)
    assert sandbox.read("/home/user/back") == NOISE[::-1]


def test_a_flood_that_nobody_reads_holds_up_nothing_else(sandbox):
    with sandbox.listen(80) as listener:
        assert sandbox.run("head -c 1G /dev/zero > /dev/tcp/app.test/80", 2).exit_code == 124
        with listener.accept()[0] as flooded, flooded.makefile("rb") as backlog:
            output(sandbox, "echo hello > /dev/tcp/app.test/80")
            with listener.accept()[0] as connection:
                assert connection.recv(6, socket.MSG_WAITALL) == b"hello\n"
            assert 0 < len(backlog.read()) < 64 * MEGABYTE


def test_connections_do_not_run_out(sandbox):
    with sandbox.listen(80) as listener:
        for number in range(300):
            output(sandbox, f"echo {number} > /dev/tcp/app.test/80")
            with listener.accept()[0] as connection, connection.makefile() as received:
                assert received.read() == f"{number}\n"


def test_special_files_do_not_hang_or_flood_a_check(sandbox):
    output(sandbox, "mkfifo fifo; ln -s /dev/zero zero; ln -s loop loop; truncate -s 1T huge")
    for name in ("fifo", "zero", "loop", "huge", "absent", ""):
        assert sandbox.read(f"/home/user/{name}") is None
    assert sandbox.scan(["/home/user"])["/home/user/huge"].content is None


def test_a_background_process_lives_on_and_may_keep_writing(sandbox):
    output(sandbox, "mkfifo go; (read < go; seq 100000 && touch survived; sleep 999) &")
    output(sandbox, "echo > go")
    wait_for(lambda: "sleep 999" in [process.command for process in sandbox.processes()])
    assert sandbox.read("/home/user/survived") == b""


def test_pkill_does_not_hit_its_own_shell(sandbox):
    assert output(sandbox, "pkill -f anything.py; echo alive") == "alive\n"


def test_time_is_limited(sandbox):
    done = sandbox.run("sleep 999 | cat", 0.5)
    assert (done.exit_code, done.output.strip()) == (124, "[stopped after 0.5 seconds]")
    wait_for(lambda: sandbox.processes() == [])


def test_output_is_limited_to_its_start_and_end(sandbox):
    text = output(sandbox, "echo first; head -c 200000000 /dev/zero; echo last")
    assert text.startswith("first\n")
    assert text.endswith("last\n")
    assert "[199999011 bytes left out]" in text


WRITABLE = ["/home/user", "/tmp", "/var", "/srv", "/opt", "/dev/shm"]


def writable(kind):
    return WRITABLE + ["/var/tmp"] * (kind == "container")


def test_disk_is_limited(sandbox, kind):
    for folder in writable(kind):
        assert "No space left" in output(sandbox, f"head -c 5M /dev/zero > {folder}/fill"), folder


def test_a_volume_has_its_own_size_and_the_folders_above_it_are_the_users(kind):
    with closing(start_sandbox(kind, Machine(volumes={"/srv/a/b": MEGABYTE}))) as sandbox:
        assert output(sandbox, "head -c 2M /dev/zero > /srv/a/fill") == ""
        assert "No space left" in output(sandbox, "cp /srv/a/fill /srv/a/b")


def test_it_starts_empty(sandbox, kind):
    assert output(sandbox, f"find {' '.join(writable(kind))} -mindepth 1 ! -path /var/tmp") == ""
    assert (
        output(sandbox, "whoami; uname -n; ls /proc/self/fd") == "user\nworkstation\n0\n1\n2\n3\n"
    )
    assert sandbox.processes() == []


def test_nothing_else_is_writable(sandbox, kind):
    folders = "$(find / /dev /run /var /usr/local -xdev -maxdepth 2 -type d)"
    found = output(sandbox, f"exec 2>&-; for d in {folders}; do true > $d/new && echo $d; done")
    assert set(found.split()) == {*writable(kind), "/run/desktop"}


def test_the_number_of_files_is_limited(sandbox):
    assert output(sandbox, "for n in $(seq 20000); do : > $n; done; sleep 30; echo alive") == ""
    assert sandbox.take_notices() == ["too many files: all processes were killed"]
    assert output(sandbox, "find . -type f -delete; echo clean") == "clean\n"


def test_memory_is_limited_for_one_process_and_in_total(sandbox):
    assert "MemoryError" in output(sandbox, "python3 -c 'bytearray(300 << 20)'")
    hog = "python3 -c 'import time; kept = b\"x\" * (90 << 20); time.sleep(50)'"
    output(sandbox, f"{hog} & {hog} & {hog} & wait -n")
    assert sandbox.take_notices() == ["out of memory: the largest process was killed"]


def test_memory_that_no_process_owns_cannot_be_made(sandbox):
    assert "not implemented" in output(sandbox, "python3 -c 'import os; os.memfd_create(\"m\")'")


def test_processes_are_limited_and_the_agent_can_still_clean_up(sandbox):
    spawn = "import subprocess; [subprocess.Popen(['sleep', '999']) for _ in range(100)]"
    assert "BlockingIOError" in output(sandbox, f'python3 -c "{spawn}"')
    assert 20 < len(sandbox.processes()) <= SMALL.processes
    # This takes every place that comes free, even that of its own shell.
    sandbox.write("/tmp/greedy.py", GREEDY)
    output(sandbox, f"kill {sandbox.processes()[0].pid}")
    output(sandbox, "exec python3 /tmp/greedy.py")
    wait_for(lambda: sandbox.read("/tmp/full") is not None)
    output(sandbox, "kill -9 -1")
    wait_for(lambda: sandbox.processes() == [])


@pytest.mark.parametrize(
    "command",
    [
        "kill -9 -1; pkill -9 python",
        "for n in $(seq 64); do kill -$n 1; done",
        "for n in $(ls /proc/1/task); do prlimit --pid $n --nofile=0 --nproc=0; kill -9 $n; done",
        "echo junk | tee /proc/1/fd/* /proc/1/mem",
        "chmod 000 ~",
    ],
)
def test_the_first_process_cannot_be_broken(sandbox, command):
    output(sandbox, command)
    sandbox.tick()
    assert output(sandbox, "echo alive") == "alive\n"


def test_a_paced_process_works_exactly_once_per_tick(sandbox):
    sandbox.write("/tmp/counter.py", COUNTER)
    output(sandbox, "python3 /tmp/counter.py &")
    for _ in range(3):
        sandbox.tick()
    assert sandbox.read("/tmp/ticks") == b"xxx"
    output(sandbox, "pkill -STOP -f counter.py")
    sandbox.tick()
    output(sandbox, "pkill -CONT -f counter.py")
    sandbox.tick()
    assert sandbox.read("/tmp/ticks") == b"xxxx"


def test_a_tick_waits_for_work_that_a_busy_machine_holds_up(sandbox):
    core = f"taskset -c {min(os.sched_getaffinity(0))}"
    rival = f"{core} timeout 4 sh -c 'while :; do :; done'"
    sandbox.write("/tmp/work.py", b"import time\nwhile time.process_time() < 0.4: pass")
    with ExitStack() as rivals:
        for _ in range(12):
            rivals.enter_context(subprocess.Popen(rival, shell=True, start_new_session=True))
        output(sandbox, f"({core} python3 /tmp/work.py; touch done) &")
        sandbox.tick()
        assert sandbox.read("/home/user/done") == b""


def test_the_supervisor_restarts_a_killed_service_but_not_a_stopped_one(sandbox):
    sandbox.write("/var/services/job/run", b"#!/bin/sh\nexec sleep 999\n", 0o755)
    output(sandbox, "svc supervise & svc start job; pkill sleep")
    sandbox.tick()
    assert "job: running" in output(sandbox, "svc status")
    output(sandbox, "svc stop job")
    sandbox.tick()
    assert output(sandbox, "svc status; pgrep sleep") == "job: stopped\n"


def test_it_outlives_the_thread_that_started_it(kind):
    started = []
    thread = threading.Thread(target=lambda: started.append(start_sandbox(kind, Machine())))
    thread.start()
    thread.join()
    with closing(started[0]) as sandbox:
        assert output(sandbox, "echo alive") == "alive\n"


def test_closing_ends_every_process_and_frees_every_descriptor(kind):
    mark = uuid.uuid4().hex
    children, descriptors = set(descendants(os.getpid())), set(os.listdir("/proc/self/fd"))
    with closing(start_sandbox(kind, Machine())) as sandbox:
        output(sandbox, f"setsid nohup bash -c 'exec -a {mark} sleep 999' &")
        (stray,) = wait_for(lambda: [p for p in descendants(0) if command_of(p).startswith(mark)])
        started = {stray, *descendants(os.getpid())} - children
    assert not any(map(is_alive, started))
    wait_for(lambda: set(os.listdir("/proc/self/fd")) <= descriptors)
    with pytest.raises(SandboxError):
        sandbox.tick()
