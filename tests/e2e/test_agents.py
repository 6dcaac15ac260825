"""`wavetap agents` on real KFD topologies, on stand-ins for NVIDIA's libraries, and on this machine."""

import json
import os
import shutil
import tarfile

import pytest
from harness import BUILD, PROGRAMS, execute, read_csv, shared, wavetap

STAND_INS = {"LD_LIBRARY_PATH": BUILD / "tests" / "agents"}
AMD, NVIDIA = 0x1002, 0x10DE


@pytest.fixture(autouse=True)
def plain_environment(request, monkeypatch, tmp_path):
    """No device is hidden, and there is no OpenCL, unless a test says so."""
    if request.node.get_closest_marker("gpu"):
        return
    for name in list(os.environ):
        if name.endswith(("_VISIBLE_DEVICES", "_DEVICE_ORDER", "_DEVICE_ORDINAL", "_ICD_FILENAMES")):
            monkeypatch.delenv(name)
    (tmp_path / "bare" / "nodes").mkdir(parents=True)
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path / "bare"))
    monkeypatch.setenv("WAVETAP_KFD_TOPOLOGY", str(tmp_path / "bare"))


def agents(**env):
    result = wavetap("agents", "--json", env=env)
    assert result.stderr == ""
    return json.loads(result.stdout)


def kfd_agents(topology, **env):
    return [agent for agent in agents(WAVETAP_KFD_TOPOLOGY=topology, **env) if agent["vendor_id"] != NVIDIA]


def by_ordinal(found, runtime):
    key = f"{runtime}_ordinal"
    return sorted((agent for agent in found if agent[key] is not None), key=lambda agent: agent[key])


def unpack(name, folder):
    with tarfile.open(shared(f"data/kfd-topology/{name}.tar.gz")) as archive:
        archive.extractall(folder)
    return folder / name


def write_node(topology, number, **properties):
    node = topology / "nodes" / str(number)
    node.mkdir(parents=True)
    (node / "properties").write_text("".join(f"{key} {value}\n" for key, value in properties.items()))
    return node


def read_properties(folder):
    words = (folder / "properties").read_text().split()
    return {key: int(value) for key, value in zip(words[::2], words[1::2], strict=False) if value.isdigit()}


@pytest.fixture
def four_gpus(tmp_path):
    write_node(tmp_path, 0, cpu_cores_count=8)
    for number, unique_id in enumerate([0xBABA << 48, 0xABBA << 48, 0xBAB0 << 48, 0], start=1):
        write_node(tmp_path, number, simd_count=8, vendor_id=AMD, unique_id=unique_id)
    return tmp_path


def test_the_cpu_is_always_there():
    cpu = agents()[0]
    assert (cpu["type"], cpu["logical_node_id"], cpu["cpu_cores_count"]) == ("cpu", 0, os.cpu_count())
    assert cpu["name"] and cpu["mem_banks"][0]["size_in_bytes"] > 0


def test_json_has_every_field_of_the_struct():
    fields = json.loads(shared("facts/sdk-abi.json").read_text())["structs"]["rocprofiler_agent_v0_t"][
        "fields"
    ]
    assert set(agents()[0]) == {field["name"] for field in fields} | {"cuda_ordinal", "hip_ordinal", "opencl"}


def test_an_opencl_cpu_device_is_the_cpu_agent(monkeypatch):
    monkeypatch.delenv("OCL_ICD_VENDORS")
    assert [agent["opencl"] for agent in agents() if agent["cpu_cores_count"]] == [True]
    posing = agents(WAVETAP_CPU_AS_GPU=1)
    assert [(agent["type"], agent["opencl"]) for agent in posing if agent["cpu_cores_count"]] == [
        ("gpu", True)
    ]
    assert [agent["logical_node_type_id"] for agent in posing] == list(range(len(posing)))


@pytest.mark.parametrize(
    ("name", "cpus", "gpus", "chip", "units"),
    [
        ("mi308-partitioned", 2, 32, "gfx942", 20),
        ("mi300x-cpx", 2, 63, "gfx942", 38),
        ("vega10-old-kernel", 1, 2, "gfx900", 64),
    ],
)
def test_real_topologies(tmp_path, name, cpus, gpus, chip, units):
    topology = unpack(name, tmp_path)
    found = kfd_agents(topology)
    assert [agent["type"] for agent in found] == ["cpu"] * cpus + ["gpu"] * gpus
    assert [agent["logical_node_type_id"] for agent in found] == [*range(cpus), *range(gpus)]
    assert [(gpu["name"], gpu["cu_count"]) for gpu in by_ordinal(found, "hip")] == [(chip, units)] * gpus
    for kind in ("mem_banks", "caches", "io_links"):
        folders = (topology / "nodes" / str(found[-1]["node_id"]) / kind).glob("*")
        written = [read_properties(folder) for folder in sorted(folders, key=lambda path: int(path.name))]
        assert found[-1][f"{kind}_count"] == len(written)
        for part, properties in zip(found[-1][kind], written, strict=True):
            assert part == {key: properties.get(key, 0) for key in part}


@pytest.mark.parametrize("name", ["mi250x", "mi325x", "gfx950", "rx9070xt", "gfx1035-apu"])
def test_derived_fields_equal_those_of_rocprofv3(tmp_path, name):
    """A topology is rebuilt from the columns that the kernel gives, and must yield the others."""
    derived = ["Cu_Count", "Num_Shader_Banks", "Cu_Per_Engine", "Max_Waves_Per_Cu", "Logical_Node_Id"]
    rows = read_csv(shared(f"data/kfd-topology/agent-info/{name}_agent_info.csv"))
    for row in rows:
        given = {key.lower(): value for key, value in row.items() if value.isdigit() and key not in derived}
        write_node(tmp_path, row["Node_Id"], **given)
    for row, agent in zip(rows, kfd_agents(tmp_path), strict=True):
        columns = [key for key in row if key.lower() in agent and row[key].isdigit() and key != "Gpu_Id"]
        if row["Agent_Type"] == "GPU":
            columns.append("Name")
        else:
            columns.remove("Family_Id")
        assert {key: str(agent[key.lower()]) for key in columns} == {key: row[key] for key in columns}


def test_nodes_that_a_container_hides_are_skipped(tmp_path):
    nodes = unpack("mi308-partitioned", tmp_path) / "nodes"
    (nodes / "2" / "properties").write_text("")
    (nodes / "3" / "properties").unlink()
    (nodes / "3" / "properties").mkdir()  # cannot be read, even by root
    shutil.rmtree(nodes / "4")
    (nodes / "5" / "properties").write_bytes(b"\xff\x00 simd_count\n")
    (nodes / "6" / "io_links" / "0" / "properties").unlink()
    found = kfd_agents(nodes)
    assert [agent["node_id"] for agent in found] == [0, 1, *range(6, 34)]
    assert (found[2]["logical_node_id"], found[2]["hip_ordinal"], found[2]["io_links_count"]) == (2, 0, 31)


def test_a_topology_without_a_cpu_gains_one(tmp_path):
    write_node(tmp_path, 3, simd_count=8)
    assert [(agent["type"], agent["node_id"]) for agent in kfd_agents(tmp_path)] == [("gpu", 3), ("cpu", 4)]


@pytest.mark.parametrize(
    ("env", "hsa", "hip"),
    [
        ({}, [1, 2, 3, 4], [1, 2, 3, 4]),
        ({"ROCR_VISIBLE_DEVICES": ""}, [], []),
        ({"ROCR_VISIBLE_DEVICES": "3, GPU-BABA,4,1"}, [1, 4], [4, 1]),
        ({"ROCR_VISIBLE_DEVICES": "1,GPU-bab,0"}, [2], [2]),
        ({"ROCR_VISIBLE_DEVICES": "1,1,0"}, [2], [2]),
        ({"ROCR_VISIBLE_DEVICES": "3,2", "HIP_VISIBLE_DEVICES": "1"}, [3, 4], [3]),
        ({"HIP_VISIBLE_DEVICES": "2,2,0", "CUDA_VISIBLE_DEVICES": "1"}, [1, 2, 3, 4], [3, 1]),
        ({"CUDA_VISIBLE_DEVICES": "1"}, [1, 2, 3, 4], [2]),
        ({"GPU_DEVICE_ORDINAL": "3,-1,0"}, [1, 2, 3, 4], [4]),
    ],
)
def test_amd_visibility(four_gpus, env, hsa, hip):
    gpus = kfd_agents(four_gpus, **env)[1:]
    assert [gpu["node_id"] for gpu in gpus if gpu["runtime_visibility"]["hsa"]] == hsa
    assert [gpu["node_id"] for gpu in gpus if gpu["runtime_visibility"]["hip"]] == sorted(hip)
    assert [gpu["node_id"] for gpu in by_ordinal(gpus, "hip")] == hip


def test_nvidia_fields():
    _, a10, h100, a100 = agents(**STAND_INS)
    assert [(gpu["name"], gpu["model_name"], gpu["cu_count"]) for gpu in (a10, h100, a100)] == [
        ("GA102", "sm_86", 72),
        ("GH100", "sm_90", 132),
        ("GA100", "sm_80", 108),
    ]
    assert h100["uuid"] == "ab222222-2222-2222-2222-222222222222"
    assert (h100["location_id"], h100["device_id"], h100["local_mem_size"]) == (0x3B00, 0x2330, 80 << 30)
    assert (h100["wave_front_size"], h100["max_waves_per_cu"], h100["simd_count"]) == (32, 64, 528)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({}, "H100 A100 A10"),
        ({"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, "A10 H100 A100"),
        ({"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": "2, 0"}, "A100 A10"),
        ({"CUDA_VISIBLE_DEVICES": ""}, ""),
        ({"CUDA_VISIBLE_DEVICES": "NoDevFiles"}, ""),
        ({"CUDA_VISIBLE_DEVICES": "2,-1,0"}, "A10"),
        ({"CUDA_VISIBLE_DEVICES": "1,3,0"}, "A100"),
        ({"CUDA_VISIBLE_DEVICES": "0,1,0"}, ""),
        ({"CUDA_VISIBLE_DEVICES": "GPU-cc333333-3333-3333-3333-333333333333,GPU-aa,GPU-a"}, "A100 A10"),
        ({"STAND_IN_MIG": 1, "CUDA_VISIBLE_DEVICES": "MIG-ee555555"}, "1g.5gb"),
        ({"STAND_IN_MIG": 1, "CUDA_VISIBLE_DEVICES": "GPU-cc"}, "3g.20gb"),
        (
            {"STAND_IN_MIG": 1, "CUDA_VISIBLE_DEVICES": "MIG-GPU-cc333333-3333-3333-3333-333333333333/9/0"},
            "1g.5gb",
        ),
    ],
)
def test_cuda_visibility(env, expected):
    gpus = agents(**STAND_INS, **env)[1:]
    visible = by_ordinal(gpus, "cuda")
    assert [gpu["product_name"].split()[-1] for gpu in visible] == expected.split()
    assert [gpu["runtime_visibility"]["hip"] for gpu in gpus] == [gpu in visible for gpu in gpus]


def test_a_running_driver_has_the_last_word():
    env = {**STAND_INS, "STAND_IN_MIG": 1, "CUDA_VISIBLE_DEVICES": 0}
    assert execute(PROGRAMS / "agent_ordinals", env=env).stdout.splitlines()[:-1] == [
        "before,NVIDIA H100,132",
        "agents before,5",
        "after,NVIDIA A100 MIG 1g.5gb,14",
        "after,NVIDIA A10,72",
        "after,Unlisted,7",
        "agents after,6",
    ]


def test_the_table():
    lines = wavetap("agents", env={**STAND_INS, "CUDA_VISIBLE_DEVICES": "GPU-ab"}).stdout.splitlines()
    a10, h100, _ = (" ".join(line.split()) for line in lines[-3:])
    assert h100 == "2 GPU 1 NVIDIA H100 GH100 132 1980 80.0 GiB 0000:3b:00.0 cuda:0"
    assert a10.endswith("hidden")


def test_bad_input_gets_one_line(tmp_path):
    (line,) = wavetap("agents", env={"WAVETAP_KFD_TOPOLOGY": tmp_path / "none"}, status=1).stderr.splitlines()
    assert "WAVETAP_KFD_TOPOLOGY" in line and str(tmp_path / "none") in line
    assert "extra" in wavetap("agents", "extra", status=2).stderr


@pytest.mark.gpu
def test_real_gpus_agree_with_nvidia_smi():
    query = "--query-gpu=uuid,name,pci.bus_id,memory.total,clocks.max.sm,compute_cap"
    listed = execute("nvidia-smi", query, "--format=csv,noheader,nounits").stdout.splitlines()
    assert [
        f"GPU-{gpu['uuid']}, {gpu['product_name']}, "
        f"{gpu['domain']:08X}:{gpu['location_id'] >> 8:02X}:{gpu['location_id'] >> 3 & 31:02X}.0, "
        f"{gpu['local_mem_size'] >> 20}, {gpu['max_engine_clk_fcompute']}, {int(gpu['model_name'][3:]) / 10}"
        for gpu in agents()
        if gpu["vendor_id"] == NVIDIA
    ] == listed


@pytest.mark.gpu
def test_real_ordinals_are_foreseen_without_starting_cuda():
    lines = [line.split(",") for line in execute(PROGRAMS / "agent_ordinals").stdout.splitlines()]
    before, after = ([line[1:] for line in lines if line[0].endswith(when)] for when in ("before", "after"))
    assert before == after
    assert before[0][1] == lines[-1][1]  # multiprocessors, by NVML and by CUDA
