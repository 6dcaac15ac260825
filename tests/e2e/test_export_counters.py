"""Counter values and scratch memory, in every export and read back from them."""

import json
from collections import defaultdict

import pytest
from exports import beside, entries, export, query
from harness import Trace, read_csv, shared, wavetap
from timelines import Timeline
from traces import GPU, SEVERAL_LAUNCHES, WANTED, TraceBuilder

VALUES = [(7, 10, "l2_hit_rate", 0.25), (7, 10, "waves", 64), (7, 30, "waves", 128), (8, 10, "waves", 2**40)]


@pytest.fixture
def trace(tmp_path):
    made = TraceBuilder().process(7)
    made.counted_kernel("scale", 10, 20, {"waves": 0}, WANTED, traced=False)
    made.counted_kernel("scale", 10, 20, {"waves": 64, "l2_hit_rate": 0.25})
    made.counted_kernel("scale", 30, 40, {"waves": 128})
    made.kernel("uncounted", 50, 60, dispatch=50)
    made.event("scratch", 5, 8, operation=1, bytes=4096, flags=2, queue=3, agent=GPU, thread=7)
    made.event("scratch", 70, 71, operation=3, queue=3, agent=GPU, thread=7)
    made.process(8).counted_kernel("sum", 10, 15, {"waves": 2**40}, SEVERAL_LAUNCHES)
    return made.write(tmp_path)


def test_the_database_has_each_value(trace, tmp_path):
    prefix = export(trace.path, tmp_path, "-f", "rocpd")
    assert (
        query(prefix, "SELECT pid, start, counter_name, value FROM counters_collection ORDER BY 1, 2, 3")
        == VALUES
    )
    assert query(prefix, "SELECT count(*) FROM kernels") == [(4,)]
    assert query(
        prefix, "SELECT operation, agent_abs_index, queue_id, alloc_flags, size FROM scratch_memory"
    ) == [
        ("ALLOC", 2, 3, 2, 4096),
        ("RECLAIM", 2, 3, 0, 0),
    ]
    assert query(prefix, "PRAGMA foreign_key_check") == []


def test_json_has_each_value(trace, tmp_path):
    found, processes = [], entries(export(trace.path, tmp_path, "-f", "json"))
    for entry in processes:
        names = {counter["id"]["handle"]: counter["name"] for counter in entry["counters"]}
        for launch in entry["callback_records"]["counter_collection"]:
            place = (launch["thread_id"], launch["dispatch_data"]["start_timestamp"])
            found += [
                (*place, names[item["counter_id"]["handle"]], item["value"]) for item in launch["records"]
            ]
    assert sorted(found) == VALUES
    scratch = processes[0]["buffer_records"]["scratch_memory"][0]
    operations = processes[0]["strings"]["buffer_records"][scratch["kind"]]["operations"]
    assert (operations[scratch["operation"]], scratch["allocation_size"]) == ("SCRATCH_MEMORY_ALLOC", 4096)


def test_the_timeline_has_each_value_and_the_window_holds(trace, tmp_path):
    timeline = Timeline(
        beside(export(trace.path, tmp_path, "-f", "pftrace", "--to", "@60"), "results.pftrace")
    )
    assert timeline.counters["7/GPU 0 (Test GPU)/waves"] == [(10, 64), (20, 0), (30, 128), (40, 0)]
    assert [(piece.name, piece.start) for piece in timeline.of("scratch_memory")] == [("allocate scratch", 5)]
    assert [row["TotalDurationNs"] for row in trace.rows("scratch_memory_stats")] == ["3", "1"]


def test_counters_of_a_kernel_that_was_not_traced_are_kept(tmp_path):
    made = TraceBuilder().process()
    made.counted_kernel("k", 1, 2, {"waves": 3}, traced=False)
    prefix = export(made.write(tmp_path).path, tmp_path, "-f", "rocpd")
    assert query(prefix, "SELECT kernel_name, value FROM counters_collection") == [("k", 3)]


@pytest.mark.parametrize("form", ["csv", "json", "rocpd"])
def test_they_read_back(trace, tmp_path, form):
    before, after = trace.report(), Trace(export(trace.path, tmp_path / "out", "-f", form).parent).report()
    if form == "csv":  # It has no column for the method.
        next(row for row in before["kernels"] if row["name"] == "sum")["counters"]["waves"]["method"] = (
            "exact"
        )
    assert (after["kernels"], after["scratch"]) == (before["kernels"], before["scratch"])


def test_instances_are_added_up(trace, tmp_path):
    entry = entries(export(trace.path, tmp_path, "-f", "json"))[0]
    for launch in entry["callback_records"]["counter_collection"]:
        launch["records"] *= 3
    entry["buffer_records"]["kernel_dispatch"] = []
    (tmp_path / "instances.json").write_text(json.dumps({"rocprofiler-sdk-tool": [entry]}, sort_keys=True))
    (kernel,) = Trace(tmp_path / "instances.json").report()["kernels"]
    assert (kernel["calls"], kernel["counters"]["waves"]["mean"]) == (2, 3 * 96)


def test_decimal_commas_are_read_only_where_they_can_be_nothing_else(tmp_path):
    lines = 'Kernel_Name;Counter_Name;Counter_Value;Start_Timestamp;End_Timestamp\nk;busy;"1,250";1;2\n'
    (tmp_path / "a.csv").write_text(lines)
    assert Trace(tmp_path / "a.csv").report()["kernels"][0]["counters"]["busy"]["mean"] == 1.25
    (tmp_path / "a.csv").write_text(lines.replace(";", ","))
    assert "Counter_Value is '1,250'" in wavetap("report", tmp_path / "a.csv", status=1).stderr


@pytest.mark.parametrize("folder", ["pmc-gfx950", "pmc-gfx1151", "pmc-gfx1201", "pmc-multipass-gfx90a"])
def test_real_counters_are_reported(folder):
    path, values = shared(f"data/results/{folder}"), defaultdict(list)
    for file in path.rglob("*counter_collection.csv"):
        for row in read_csv(file):
            values[row["Kernel_Name"], row["Counter_Name"]].append(float(row["Counter_Value"]))
    kernels = Trace(path).report()["kernels"]
    means = {
        (row["name"], name): counter["mean"] for row in kernels for name, counter in row["counters"].items()
    }
    assert means == pytest.approx({key: sum(numbers) / len(numbers) for key, numbers in values.items()})
