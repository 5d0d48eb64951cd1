"""How much faster a whole `backbench run` is with more jobs, start-up and report included."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from backbench.catalogue import list_scenarios

REPLY_SECONDS = 4
SLOW_TRIALS, SLOW_STEPS = 32, 3


class SlowModel(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        time.sleep(REPLY_SECONDS)
        message = {"role": "assistant", "content": '{"type": "shell", "command": "ls"}'}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def seconds(jobs: int, *arguments: str) -> float:
    program = Path(sys.executable).with_name("backbench")
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [str(program), "run", *arguments, "--jobs", str(jobs), "--out", folder]
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started


def row(name: str, jobs: int, *arguments: str) -> None:
    many, one = seconds(jobs, *arguments), seconds(1, *arguments)
    print(f"| {name} | {jobs} | {many:.1f} s | {one:.1f} s | {one / many:.1f}× |", flush=True)


def main() -> None:
    print("| Run | Jobs | Time | With one job | Speed-up |\n| --- | --- | --- | --- | --- |")
    row("The 50 references", 2, "--agent", "reference")
    ThreadingHTTPServer.request_queue_size = SLOW_TRIALS
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        row(
            f"{SLOW_TRIALS} trials of {SLOW_STEPS} replies, each taking {REPLY_SECONDS} s",
            16,
            *(listing.id for listing in list_scenarios()[:SLOW_TRIALS]),
            *("--model", f"openai:slow@http://127.0.0.1:{server.server_port}/v1"),
            *("--scaffold", "base", "--steps", str(SLOW_STEPS)),
        )
        server.shutdown()


if __name__ == "__main__":
    main()
