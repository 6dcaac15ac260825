"""PC sampling, on the CPU."""

from harness import PROGRAMS, execute


def test_a_tool_gets_samples_of_every_thread_while_its_context_is_active():
    result = execute(PROGRAMS / "pc_tool")
    said = dict(line.split("=") for line in result.stdout.splitlines())
    assert said["unknown"].endswith("AGENT_NOT_FOUND")
    assert said["short"].endswith("INVALID_ARGUMENT")
    assert said["good"].endswith("SUCCESS")
    assert said["again"].endswith("SERVICE_ALREADY_CONFIGURED")
    assert said["name"] == "ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_LDS"
    assert 120 < int(said["hot"]) < 400, result.stderr  # 0.2 s, at one sample in 1 ms
    assert said["paused"] == "0"
