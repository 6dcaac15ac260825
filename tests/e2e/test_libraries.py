"""RCCL, rocDecode, rocJPEG and NCCL on stand-ins, and OpenMP on LLVM's runtime."""

import re
from collections import Counter

import pytest
from harness import BUILD, PROGRAMS, execute

TABLES = PROGRAMS / "library_tables"
PRINTER = {"ROCP_TOOL_LIBRARIES": PROGRAMS / "libargument_printer.so"}
NCCL_PROGRAM = [
    PROGRAMS / "nccl_host",
    PROGRAMS / "libnccl_user_21000.so",
    PROGRAMS / "libnccl_user_22000.so",
]
NCCL_RESULTS = ["got 21001 and 21002", "got 21003", "got 22001 and 22002"]
OPENMP = PROGRAMS / "openmp_work"
OTHER_TOOL = PROGRAMS / "libompt_tool.so"
LIBOMP = "libomp.so.5"


def functions(trace, name):
    return Counter(row["Function"] for row in trace.rows(f"{name}_api_trace"))


def test_a_tool_sees_each_call_with_its_arguments():
    printed = re.sub(r"0x\w{8,}", "ADDRESS", execute(TABLES, env=PRINTER).stdout)
    assert [line.split(" | ") for line in printed.splitlines()] == [
        ["RUNTIME_INITIALIZATION_RCCL 10203"],
        [
            "ncclAllReduce",
            "const void * sendbuff = 0x10",
            "void * recvbuff = 0x20",
            "size_t count = 1000",
            "ncclDataType_t datatype = 7",
            "ncclRedOp_t op = 2",
            "ncclComm_t comm = 0x30",
            "hipStream_t stream = 0x40",
        ],
        [
            "ncclCommInitRank",
            "ncclComm_t * newcomm = 0x0",
            "int nranks = 8",
            "ncclUniqueId commId = {128 bytes}",
            "int myrank = 3",
        ],
        ["ncclGetErrorString", "ncclResult_t code = 5"],
        ["RUNTIME_INITIALIZATION_ROCDECODE 10203"],
        [
            "rocDecCreateBitstreamReader",
            "RocdecBitstreamReader * bs_reader_handle = 0x0",
            "const char * input_file_path = film.mp4",
        ],
        ["table of rocJPEG"],
        ["RUNTIME_INITIALIZATION_ROCJPEG 10203"],
        [
            "rocJpegDecodeBatched",
            "RocJpegHandle handle = 0x0",
            "RocJpegStreamHandle * jpeg_stream_handles = 0x0",
            "int batch_size = -4",
            "const RocJpegDecodeParams * decode_params = 0x0",
            "RocJpegImage * destinations = 0x0",
        ],
        [
            "buffered rocDecCreateBitstreamReader",
            "RocdecBitstreamReader * bs_reader_handle = 0x0",
            "const char * input_file_path = ADDRESS",
            "gave 8",
        ],
        ["buffered rocJpegDecodeBatched"],
    ]


@pytest.mark.parametrize("option", ["rccl", "rocdecode", "rocjpeg", "runtime", "sys", "kernel"])
def test_each_option_records_its_library(record, option):
    trace = record(TABLES, options=[f"--{option}-trace"])
    for library, count in {"rccl": 3, "rocdecode": 1, "rocjpeg": 1}.items():
        assert len(functions(trace, library)) == (count if option in (library, "runtime", "sys") else 0)


def test_each_module_keeps_its_own_nccl(record):
    assert execute(*NCCL_PROGRAM).stdout.splitlines() == NCCL_RESULTS
    trace = record(*NCCL_PROGRAM, options=["--rccl-trace"])
    assert trace.result.stdout.splitlines() == NCCL_RESULTS
    assert functions(trace, "rccl") == {"ncclAllReduce": 3, "ncclAllToAll": 2}


def test_nccl_for_a_tool():
    env = {**PRINTER, "LD_PRELOAD": BUILD / "lib" / "libwavetap-nccl.so"}
    lines = execute(*NCCL_PROGRAM, env=env).stdout.splitlines()
    assert lines[0] == "RUNTIME_INITIALIZATION_RCCL 21000"
    assert "size_t count = 1 | ncclDataType_t datatype = 7" in lines[1]


def test_a_program_without_nccl(record):
    assert record(NCCL_PROGRAM[0]).result.stdout == ""
    assert record(NCCL_PROGRAM[0], options=["--rccl-trace"]).result.stdout == "got 2\n"


def test_openmp(record):
    trace = record(OPENMP, options=["--ompt-trace"], env={"LD_PRELOAD": LIBOMP})
    assert trace.result.stdout == "615\n"
    events = functions(trace, "ompt")
    expected = {
        "thread_begin": 2,
        "parallel_begin": 3,
        "parallel_end": 3,
        "implicit_task": 7,
        "work": 30,
        "task_create": 15,
        "mutex_acquired": 6,
    }
    assert {name: events[f"omp_{name}"] for name in expected} == expected
    spans = [
        (row["Function"], int(row["End_Timestamp"]) - int(row["Start_Timestamp"]))
        for row in trace.rows("ompt_api_trace")
    ]
    assert all(span == 0 for name, span in spans if name == "omp_task_create")
    assert all(span > 0 for name, span in spans if name == "omp_implicit_task")


def test_gccs_runtime_is_named_as_the_cause(record):
    assert "libgomp has no tool interface" in record(OPENMP, options=["--ompt-trace"]).result.stderr
    assert "libgomp" not in record(OPENMP).result.stderr
    script = 'LD_PRELOAD=$LD_PRELOAD:libgomp.so.1 exec "$0" mark'
    marked = record("sh", "-c", script, PROGRAMS / "sdk_script", options=["--ompt-trace"])
    assert "OpenMP was not traced" in marked.result.stderr and marked.report()["complete"]


def test_a_process_that_only_has_gccs_runtime_is_not_taken_for_a_crashed_one(record):
    report = record("sh", "-c", '"$0"; "$1" mark', OPENMP, PROGRAMS / "sdk_script").report()
    assert report["complete"] and len(report["processes"]) == 1


@pytest.mark.parametrize("way", ["listed", "preloaded"])
def test_another_openmp_tool_runs_unless_openmp_is_traced(record, way):
    setting = (
        f"OMP_TOOL_LIBRARIES={OTHER_TOOL}" if way == "listed" else f"LD_PRELOAD=$LD_PRELOAD:{OTHER_TOOL}"
    )
    program = ["sh", "-c", f'export LD_PRELOAD=$LD_PRELOAD:{LIBOMP}; {setting} exec "$0"', OPENMP]
    assert "the other tool was asked" in record(*program).result.stdout
    result = record(*program, options=["--ompt-trace"]).result
    assert result.stdout == "615\n"
    assert ("OMP_TOOL_LIBRARIES does not run" in result.stderr) == (way == "listed")
