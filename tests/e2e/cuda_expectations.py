"""What the `mixed` case of cuda_cases.cu must leave in a trace, on a GPU or played back."""

ADD_ONE = "void add_one<float>(float*)"
MIXED_KERNELS = {ADD_ONE: 3, "spin": 1, "tick": 4}


def shape(row):
    return [int(row[f"{size}_{axis}"]) for size in ("Workgroup_Size", "Grid_Size") for axis in "XYZ"]


def check_mixed(trace):
    report = trace.report()
    assert (report["complete"], report["dropped"], report["notes"]) == (True, 0, [])
    assert trace.calls("kernels") == MIXED_KERNELS
    assert sorted((row["calls"], row["bytes"]) for row in report["copies"]) == [
        (1, 1024),
        (1, 2048),
        (1, 4096),
        (3, 16384 + 2 * 512),
    ]
    (gpu,) = (device for device in report["devices"] if device["kernels"])
    assert (gpu["type"], gpu["peak_bytes"]) == ("gpu", 8192 + 16384)

    calls = {row["Correlation_Id"]: row["Function"] for row in trace.rows("cuda_api_trace")}
    kernels = trace.rows("kernel_trace")
    by_name = {row["Kernel_Name"]: row for row in kernels}
    assert len({row["Dispatch_Id"] for row in kernels}) == len(kernels)
    for row in kernels:
        launch = "cuGraphLaunch" if row["Kernel_Name"] == "tick" else "cuLaunchKernel"
        assert calls[row["Correlation_Id"]].startswith(launch)
    assert len({row["Correlation_Id"] for row in kernels}) == 3 + 1 + 2

    add_one, spin = by_name[ADD_ONE], by_name["spin"]
    assert shape(add_one) == [128, 1, 1, 1024, 1, 1]
    assert shape(spin) == [4, 2, 1, 8, 6, 4]
    assert int(add_one["LDS_Block_Size"]) == 512 + 256
    assert int(add_one["VGPR_Count"]) > 0
    assert 4.9e6 < int(spin["End_Timestamp"]) - int(spin["Start_Timestamp"]) < 5.5e6
    assert add_one["Stream_Id"] != spin["Stream_Id"] == by_name["tick"]["Stream_Id"]

    copies = {row["Direction"]: row for row in trace.rows("memory_copy_trace")}
    upload, download = copies["MEMORY_COPY_HOST_TO_DEVICE"], copies["MEMORY_COPY_DEVICE_TO_HOST"]
    assert upload["Destination_Agent_Id"] == download["Source_Agent_Id"] == spin["Agent_Id"]
    assert upload["Source_Agent_Id"] == download["Destination_Agent_Id"] != spin["Agent_Id"]
    assert calls[upload["Correlation_Id"]].startswith("cuMemcpyHtoD")

    sizes = [(row["Operation"], int(row["Allocation_Size"])) for row in trace.rows("memory_allocation_trace")]
    assert sizes == [("MEMORY_ALLOCATION_ALLOCATE", size) for size in (4096, 8192, 16384)] + [
        ("MEMORY_ALLOCATION_FREE", size) for size in (8192, 16384, 4096)
    ]
