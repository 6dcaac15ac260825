"""PC sampling, through the SDK and through `run`."""

import pytest
from harness import BUILD, PROGRAMS, ROOT, execute, wavetap

WORK = PROGRAMS / "sampled_work"


def line_of(path, text):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line)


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


def test_the_hot_function_line_and_instructions_are_named(record):
    trace = record(WORK, options=["--pc-sampling"])
    line = line_of(ROOT / "tests/programs/sampling/sampled_work.c", "the hot line")
    hottest = trace.report()["pc_samples"][0]
    assert hottest["name"] == "spin"
    assert 200 < hottest["samples"] < 600
    assert hottest["lines"][0]["file"].endswith("sampled_work.c")
    assert hottest["lines"][0]["line"] == line
    assert all(instruction["text"] for instruction in hottest["instructions"])
    assert sum(instruction["samples"] for instruction in hottest["instructions"]) == hottest["samples"]
    assert f"sampled_work.c:{line}" in trace.result.stderr

    rows = trace.rows("pc_sampling_host_trap")
    assert len(rows) == sum(function["samples"] for function in trace.report()["pc_samples"])
    assert (
        sum(row["Instruction_Comment"].endswith(f":{line}") for row in rows) == hottest["lines"][0]["samples"]
    )


def test_rocprofv3s_options_set_the_interval(record):
    options = "--pc-sampling-beta-enabled --pc-sampling-method host_trap --pc-sampling-unit time"
    trace = record(WORK, options=[*options.split(), "--pc-sampling-interval", 10000])
    assert 20 < trace.report()["pc_samples"][0]["samples"] < 60


def test_a_way_that_the_device_lacks_is_explained(record):
    report = record(WORK, options=["--pc-sampling-method", "stochastic"]).report()
    assert not report["complete"]
    assert any("it takes the method host_trap, the unit time" in note for note in report["notes"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--pc-sampling-method guess", "stochastic or host_trap, not 'guess'"),
        ("--pc-sampling-unit years", "not 'years'"),
        ("--pc-sampling-interval 0", "cannot be 0"),
        ("--pc-sampling --pmc task_clock", "use one in each run"),
    ],
)
def test_mistakes_are_refused(tmp_path, options, message):
    assert message in wavetap("run", "-d", tmp_path, *options.split(), "--", "true", status=2).stderr


@pytest.mark.gpu
def test_each_kernel_has_its_hot_line_and_stall_reason(record):
    trace = record(BUILD / "bench/known_work", 300, options=["--pc-sampling"])
    found = {function["name"].split("(")[0]: function for function in trace.report()["pc_samples"]}
    source = ROOT / "bench/counters/known_work.cu"
    assert found["fma_chain"]["lines"][0]["line"] == line_of(source, "fmaf")
    assert next(iter(found["stream_add"]["stalls"])) == "long_scoreboard"
    assert all(file.suffix == ".log" for file in trace.path.iterdir())
