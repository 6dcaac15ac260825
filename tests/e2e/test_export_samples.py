"""PC samples and sampled counters, in each export that has a place for them."""

import struct
from collections import Counter

import pytest
from exports import beside, entries, export, otf2_print, query
from harness import PROGRAMS, ROCPROFV3, Trace, execute, read_csv, wavetap
from simulated_amd import HSA_WORK, machine
from timelines import Timeline
from traces import GPU, TraceBuilder

STOCHASTIC, HOST_TRAP, WAITCNT = 1, 2, 3
REASON = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_WAITCNT"
PC_JOB = """jobs:
  - pc_sampling_method: host_trap
    pc_sampling_unit: time
    pc_sampling_interval: 10
"""


def bits(value):
    return struct.unpack("I", struct.pack("f", value))[0]


def sampled_launcher(made, times, **place):
    made.put("log", "./app", role=1, pid=1, ending=1, **place)
    made.put("agent", "Test GPU", id=GPU, type=2, node=2)
    made.put("series", "dram_read_bytes\0occupancy\0", id=1, agent=GPU, levels=2)
    for time in times:
        made.put("sample", start=time, duration=10, v0=bits(4096), v1=bits(0.5), series=1)


@pytest.fixture
def trace(tmp_path):
    made = TraceBuilder()
    sampled_launcher(made, [100])
    made.process().kernel("scale", 100, 200, dispatch=4, correlation=9)
    made.put("stall", "long_scoreboard", id=1)
    made.put("code_object", "file:///a.out", id=3, agent=GPU)
    wave = {"stall": 1, "reason": WAITCNT, "dispatch": 4, "correlation": 9, "agent": GPU}
    made.put("pc_sample", time=150, count=3, code_object=3, offset=16, method=STOCHASTIC, **wave)
    made.put("pc_sample", time=160, count=1, offset=4096, method=HOST_TRAP, agent=GPU)
    return made.write(tmp_path)


def test_every_format_has_the_same_pc_samples_of_an_amd_gpu(tmp_path):
    (tmp_path / "job.yml").write_text(PC_JOB)
    options = "--pc-sampling-beta-enabled -i job.yml -f csv json rocpd -o out --minimum-output-data 2"
    execute(
        ROCPROFV3, *options.split(), "--", HSA_WORK, "kernels", env=machine(tmp_path, "gfx90a"), cwd=tmp_path
    )
    prefix = tmp_path / "out"
    in_csv = sorted(
        (
            int(row["Sample_Timestamp"]),
            int(row["Dispatch_Id"]),
            int(row["Correlation_Id"]),
            row["Instruction"],
        )
        for row in read_csv(beside(prefix, "pc_sampling_host_trap.csv"))
    )
    assert Counter(row[1] for row in in_csv if row[1]) == dict.fromkeys(range(1, 7), 5)
    assert any(row[3].startswith("s_") for row in in_csv)

    (entry,) = entries(prefix)
    texts = [*entry["strings"]["pc_sample_instructions"], ""]
    assert in_csv == sorted(
        (record["timestamp"], record["dispatch_id"], record["corr_id"]["internal"], texts[item["inst_index"]])
        for item in entry["buffer_records"]["pc_sample_host_trap"]
        for record in [item["record"]]
    )
    columns = "timestamp, coalesce(dispatch_id, 0), coalesce(correlation_id, 0), coalesce(instruction, '')"
    assert in_csv == sorted(query(prefix, f"SELECT {columns} FROM pc_samples"))
    by_kernel = "SELECT function, sum(count) FROM pc_samples JOIN kernels USING (pid, dispatch_id) GROUP BY 1"
    assert query(prefix, by_kernel) == [("fill", 15), ("reverse", 15)]


def test_totals_stalls_and_unknown_code(trace, tmp_path):
    prefix = export(trace.path, tmp_path, "-f", "csv", "json", "rocpd")
    assert [row["Stall_Reason"] for row in read_csv(beside(prefix, "pc_sampling_stochastic.csv"))] == [
        REASON
    ] * 3
    (lost,) = read_csv(beside(prefix, "pc_sampling_host_trap.csv"))
    assert lost["Instruction_Comment"] == "Unrecognized code object id, physical virtual address of PC:4096"

    records = entries(prefix)[0]["buffer_records"]
    assert [item["inst_index"] for item in records["pc_sample_host_trap"]] == [-1]
    assert [
        (item["record"]["pc"], item["record"]["snapshot"]) for item in records["pc_sample_stochastic"]
    ] == [
        (
            {"code_object_id": 3, "code_object_offset": 16},
            {"stall_reason": REASON, "vendor_stall_reason": "long_scoreboard"},
        )
    ] * 3
    columns = "pid, count, dispatch_id, code_object_id, wave_issued, stall_reason_name, vendor_stall_reason"
    assert query(prefix, f"SELECT {columns} FROM pc_samples") == [
        (7, 3, 4, 3, 0, REASON, "long_scoreboard"),
        (7, 1, None, None, None, None, None),
    ]


def test_sampled_counters_are_in_csv_and_the_database(trace, tmp_path):
    prefix = export(trace.path, tmp_path, "-f", "csv", "rocpd", "-A", "type-relative")
    assert [list(row.values()) for row in read_csv(beside(prefix, "counter_samples.csv"))] == [
        ["GPU 0", "dram_read_bytes", "4096.000000", "100", "110"],
        ["GPU 0", "occupancy", "5.00000000e-01", "100", "110"],
    ]
    assert [row["Node_Id"] for row in read_csv(beside(prefix, "agent_info.csv"))] == ["0", "2", "3"]
    assert query(
        prefix, "SELECT agent_log_index, counter_name, start, end, value, is_level FROM counter_samples"
    ) == [
        (2, "dram_read_bytes", 100, 110, 4096, 0),
        (2, "occupancy", 100, 110, 0.5, 1),
    ]


def test_a_format_with_no_place_for_samples_says_so(trace, tmp_path):
    said = wavetap("export", trace.path, "-d", tmp_path, "-o", "out", "-f", "json", "otf2", "pftrace").stderr
    prefix = tmp_path / "out"
    for phrase, held in [
        ("sampled counters are left out of json", entries(prefix)[0]["metadata"]["notes"]),
        ("PC samples are left out of otf2", otf2_print(prefix, "-I")),
        ("PC samples are left out of pftrace", Timeline(beside(prefix, "results.pftrace")).slices),
    ]:
        assert phrase in said and phrase in str(held)
    assert said.count("left out") == 3


@pytest.mark.parametrize("form", ["csv", "json", "rocpd"])
def test_reading_results_says_that_their_samples_are_not_read(trace, tmp_path, form):
    prefix = export(trace.path, tmp_path / "results", "-f", form)
    assert any("were not read" in note for note in Trace(prefix.parent).report()["notes"])


def test_pc_samples_alone_make_no_archive_that_readers_would_refuse(tmp_path):
    made = TraceBuilder().process()
    made.put("pc_sample", time=5, count=1, method=HOST_TRAP)
    assert "would be empty" in wavetap("export", made.write(tmp_path).path, "-f", "otf2").stderr
    assert not list(tmp_path.glob("*_results*"))


def test_samples_alone_can_be_cut(tmp_path):
    made = TraceBuilder().process()
    for time in range(1000, 2000):
        made.put("pc_sample", time=time, count=1, code_object=1, method=HOST_TRAP)
    export(made.write(tmp_path).path, tmp_path, "-f", "csv", "--from", "50%", "--max-size", "6kB")
    pieces = [read_csv(path) for path in sorted(tmp_path.glob("out_part*_pc_sampling_host_trap.csv"))]
    assert len(pieces) > 1
    assert [int(row["Sample_Timestamp"]) for piece in pieces for row in piece] == list(range(1500, 2000))


def test_samples_are_put_on_the_jobs_clock(tmp_path):
    made = TraceBuilder()
    for rank, boot in enumerate([10**6, 5 * 10**6]):
        place = {"host": rank + 1, "epoch_offset": 10**18 - boot, "start": boot}
        sampled_launcher(made, [boot + 100], **place)
        made.process(7 + rank, rank_plus_one=rank + 1, rank_count=2, **place)
        made.kernel("scale", boot + 100, boot + 200)
        made.put("pc_sample", time=boot + 100, count=1, method=HOST_TRAP)
    prefix = export(made.write(tmp_path).path, tmp_path, "-f", "rocpd")
    times = """SELECT start FROM kernels UNION SELECT timestamp FROM pc_samples
        UNION SELECT start FROM counter_samples"""
    assert query(prefix, times) == [(10**6 + 100,)]


@pytest.mark.parametrize(("option", "view"), [("--pc-sampling", "pc"), ("--sample-counters", "counter")])
def test_rocprofv3_keeps_a_run_that_has_only_samples(tmp_path, perf_events, option, view):
    options = [option, "--minimum-output-data", 1, "-o", "out"]
    execute(ROCPROFV3, *options, "--", PROGRAMS / "sampled_work", cwd=tmp_path)
    assert query(tmp_path / "out", f"SELECT count(*) > 50 FROM {view}_samples") == [(1,)]


def test_an_earlier_exports_notes_do_not_stay(trace, tmp_path):
    notes = beside(export(trace.path, tmp_path, "-f", "csv", "--from", "20ns"), "notes.csv")
    assert notes.exists()
    export(trace.path, tmp_path, "-f", "csv")
    assert not notes.exists()
    notes.write_text("my own\n")
    export(trace.path, tmp_path, "-f", "csv")
    assert notes.read_text() == "my own\n"
