"""`wavetap decode` on real captures, against AMD's decode of the same bytes and against tinygrad's."""

import json
import shutil

import pytest
from harness import read_csv, wavetap
from thread_traces import assemble, capture, load, waves_of
from timelines import Timeline

DECODED_BY_TINYGRAD = [
    *(f"gfx1100-tinygrad-{name}" for name in ("empty", "plus", "gemm")),
    *(f"gfx1201-tinygrad-{name}" for name in ("empty", "plus", "sync", "handwritten")),
    *(f"gfx950-tinygrad-{name}" for name in ("empty", "gemm")),
]


def copy_traces(name, folder):
    folder.mkdir()
    for trace in capture(name).glob("*.att"):
        shutil.copyfile(trace, folder / trace.name)
    return folder


def copy_input(name, folder):
    """The raw traces, and of AMD's decode only the text and addresses."""
    copy_traces(name, folder)
    for listing in capture(name).glob("ui_output_*/code.json"):
        rows = [[row[0], 0, 0, "", row[4], row[5]] for row in load(listing)["code"] or []]
        (folder / listing.parent.name).mkdir()
        (folder / listing.parent.name / "code.json").write_text(json.dumps({"code": rows}))
    return folder


def named_occupancy(path):
    """Kernel ids are arbitrary, so each gives way to what it stands for."""
    occupancy = load(path)
    names = occupancy.pop("dispatches")
    assert occupancy.pop("version") == "3.0.0" and names["0"] == "0 / 0x0"
    return {engine: [[*row[:5], names[str(row[5])]] for row in rows] for engine, rows in occupancy.items()}


def assert_same_decode(output, theirs, but=()):
    ours = output / theirs.name
    names = {file.name for file in theirs.iterdir()}
    # Older versions of rocprofv3 left the clock pairs unwritten.
    assert {file.name for file in ours.iterdir()} == names | {"realtime.json"}
    for name in sorted(names - set(but)):
        read = named_occupancy if name == "occupancy.json" else load
        assert read(ours / name) == read(theirs / name), name
    statistics = f"stats_{theirs.name}.csv"
    assert read_csv(output / statistics) == read_csv(theirs.parent / statistics)


@pytest.mark.parametrize("name", ["gfx950-gemm-32se", "gfx950-torch", "gfx942-ck-bmm"])
def test_every_value_equals_amds(name, tmp_path):
    references = sorted(capture(name).glob("ui_output_*"))
    counters = load(references[0] / "filenames.json")["counter_names"]
    options = ["--att-perfcounters", ",".join(counters)] if counters else []
    result = wavetap("decode", copy_input(name, tmp_path / "in"), "-d", tmp_path, *options)
    assert result.stderr == ""
    for reference in references:
        assert_same_decode(tmp_path, reference)


def test_a_dispatch_that_missed_the_traced_unit(tmp_path):
    (theirs,) = capture("gfx942-idle-cu").glob("ui_output_*")
    result = wavetap("decode", copy_input("gfx942-idle-cu", tmp_path / "in"), "-d", tmp_path)
    assert "No wave ran on the traced compute unit" in result.stdout
    assert_same_decode(tmp_path, theirs, but=["occupancy.json"])
    # The kernel's name is only in its code object.
    expected = [[*row[:5], "2 / 0x4600"] for row in load(theirs / "occupancy.json")["0"]]
    assert named_occupancy(tmp_path / theirs.name / "occupancy.json") == {"0": expected}


def test_code_objects_give_amds_decode_too(tmp_path):
    folder = copy_traces("gfx942-ck-bmm", tmp_path / "in")
    references = sorted(capture("gfx942-ck-bmm").glob("ui_output_*"))
    for reference in references:
        heading, *rows = load(reference / "code.json")["code"]
        symbol, number, address = heading[0].removeprefix("; "), heading[4], heading[5]
        text = "\n".join(
            [f".globl {symbol}", f".type {symbol},@function", f"{symbol}:", *(row[0] for row in rows)]
        )
        assemble("gfx942", text, folder / f"28_gfx942_code_object_id_{number}.out", f"-Ttext={address:#x}")
    assert wavetap("decode", folder, "-d", tmp_path).stderr == ""
    for reference in references:
        assert_same_decode(tmp_path, reference)


@pytest.mark.parametrize("name", DECODED_BY_TINYGRAD)
def test_waves_and_issue_times_agree_with_tinygrad(name, tmp_path):
    result = wavetap("decode", capture(name), "-d", tmp_path)
    assert all("no address" in line for line in result.stderr.splitlines())
    for expected in load(capture(name) / "expected.json")["traces"]:
        engine, dispatch = expected["file"][2:-4].split("_dispatch")
        folder = tmp_path / f"ui_output_agent_0_dispatch_{dispatch}"
        begun, waves = {}, []
        for time, cu, simd, slot, starts, _ in load(folder / "occupancy.json")[engine]:
            if starts:
                begun[cu, simd, slot] = time
            else:  # tinygrad packs the shader array next to the processor's number
                number = cu & 127 | cu >> 7 << (4 if "gfx12" in name else 3)
                waves.append([number, simd, slot, begun.pop((cu, simd, slot)), time])
        assert len(waves) == expected["wave_starts"] and not begun
        if "waves[cu,simd,slot,begin,end]" in expected:
            assert sorted(waves) == sorted(expected["waves[cu,simd,slot,begin,end]"])
        if "instructions[slot,issue_time,vaddr]" in expected:
            issues = [
                [wave["slot"], row[0] + row[2]]
                for wave in waves_of(folder, engine)
                for row in wave["instructions"]
            ]
            assert sorted(issues) == sorted(
                row[:2] for row in expected["instructions[slot,issue_time,vaddr]"]
            )
        if not expected["instruction_tokens"]:
            assert not waves_of(folder, engine)


def test_amds_recorded_times_on_gfx12(tmp_path):
    wavetap("decode", capture("gfx1201-tinygrad-plus") / "se1_dispatch1.att", "-d", tmp_path)
    (wave,) = waves_of(tmp_path / "ui_output_agent_0_dispatch_1", 1)
    times = [*range(28178, 28183), *range(29882, 29886), 30966, 30983, 30985, 30992, 30993]
    assert [row[0] for row in wave["instructions"]] == times


def test_the_table_ranks_amds_stalls(tmp_path):
    name = "gfx950-gemm-32se"
    lines = wavetap("decode", capture(name), "-d", tmp_path, "--top", 5).stdout.splitlines()
    (listing,) = capture(name).glob("ui_output_*/code.json")
    worst = sorted(load(listing)["code"], key=lambda row: -row[8])[:5]
    rows = [line.split(maxsplit=5) for line in lines if " 0x" in line]
    assert [(row[0], row[2], row[4]) for row in rows] == [
        (f"{row[8]:,}", str(row[6]), hex(row[5])) for row in worst
    ]
    assert rows[0][5] == "s_waitcnt vmcnt(0), for buffer_load_dword at 0x1898"
    assert "gemm_prefetch" in lines


def test_perfetto_has_all_engines_on_one_time_base(tmp_path):
    name = "gfx950-gemm-32se"
    (theirs,) = capture(name).glob("ui_output_*")
    wavetap("decode", capture(name), "-d", tmp_path, "-f", "pftrace", "--att-perfcounters", *"ABCDEFGH")
    timeline = Timeline(tmp_path / f"{theirs.name}.pftrace")
    assert len(timeline.of("occupancy")) == 256 and len(timeline.of("wave")) == 16
    instructions = [piece for piece in timeline.slices if "cycles" in piece.arguments]
    assert len(instructions) == 3552 and {piece.depth for piece in instructions} == {1}
    assert sum(piece.arguments["stalled cycles"] for piece in instructions) == 53320

    clocks, occupancy = load(tmp_path / theirs.name / "realtime.json"), load(theirs / "occupancy.json")
    shifts, cycles = [], []
    for engine in range(32):
        (first_cycle, first_tick), (last_cycle, last_tick) = clocks[f"SE{engine}"]
        cycles.append(occupancy[str(engine)][0][0])
        ticks = (cycles[-1] - first_cycle) * (last_tick - first_tick) / (last_cycle - first_cycle)
        track = f"/Thread trace/Shader engine {engine}/"
        start = min(piece.start for piece in timeline.of("occupancy") if piece.track.startswith(track))
        shifts.append(start - 10 * (first_tick - clocks["SE0"][0][1] + ticks))
        assert max(value for _, value in timeline.counters[track + "Waves"]) == 8
    assert max(shifts) - min(shifts) <= 1 and max(cycles) - min(cycles) > 10000

    rows = load(theirs / "se0_perfcounter.json")["data"]
    drawn = [value for _, value in timeline.counters["/Thread trace/Shader engine 0/A, CU 0"]]
    assert drawn == [row[1] for row in rows if row[6] == 0] + [0]


@pytest.mark.parametrize("kept", [60008, 60013])
def test_a_truncated_trace_gives_what_it_holds(kept, tmp_path):
    folder = copy_input("gfx942-ck-bmm", tmp_path / "in")
    trace = folder / "28_5600_shader_engine_0_2.att"
    trace.write_bytes(trace.read_bytes()[:kept])
    result = wavetap("decode", folder, "-d", tmp_path)
    assert "truncated" in result.stderr and "waves still running (32)" in result.stderr
    name = "ui_output_agent_5600_dispatch_2"
    for ours, theirs in zip(
        waves_of(tmp_path / name), waves_of(capture("gfx942-ck-bmm") / name), strict=True
    ):
        settled = ours["instructions"][:-2]
        assert len(settled) > 500 and settled == theirs["instructions"][: len(settled)]
