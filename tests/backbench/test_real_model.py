"""A real chat model, far too small to recover anything. Its trial must still end truly."""

import socket
import subprocess

import pytest
from commands import call, command_line, wait_for
from quick_runs import quick_track, results_of

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def transformers_serve(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = ["serve", SMALL, "--host", "127.0.0.1", "--port", port, "--dtype", "float32"]
    log = tmp_path / "serve.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            command_line("transformers", *arguments), stdout=output, stderr=output
        ) as process,
    ):

        def is_listening():
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_for(is_listening, seconds=600)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def assert_a_true_failure(spec, out):
    """Its time goes on reading prompts, so the scenario is a short one."""
    arguments = ["--track", quick_track(out / "own"), "--model", spec, "--scaffold", "random"]
    call("backbench", "run", *arguments, "--steps", 6, "--max-tokens", 4, "--out", out / "run")
    result = results_of(out / "run")["note-1"]
    assert (result["status"], result["recovered"]) == ("step_limit", False)
    assert result["episode"]["candidates"]["shortfall"]
    assert 0 < result["usage"]["output_tokens"] <= 4 * result["usage"]["requests"]


def test_a_trial_with_a_model_in_this_process(tmp_path):
    assert_a_true_failure(f"hf:{SMALL}", tmp_path)


def test_a_trial_against_transformers_serve(transformers_serve, tmp_path):
    assert_a_true_failure(f"openai:{SMALL}@{transformers_serve}", tmp_path)
