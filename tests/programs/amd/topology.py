"""Writes the KFD topology of a machine with simulated GPUs: topology.py FOLDER ARCHITECTURE...

An architecture such as gfx942/4 is one GPU cut into four partitions, which share a PCI device and a UUID.
"""

import os
import sys
from pathlib import Path

ARCHITECTURES = {
    "gfx90a": dict(gfx_target_version=90010, device_id=0x740F, fw_version=95, num_xcc=1, simd_count=416,
                   array_count=8, cu_per_simd_array=14),
    "gfx942": dict(gfx_target_version=90402, device_id=0x74A1, fw_version=150, num_xcc=8, simd_count=1216,
                   array_count=32, cu_per_simd_array=10),
}  # fmt: skip

# The capability bits ask for AQL doorbells, SRAM ECC and the debug firmware that PC sampling needs.
EVERY_GPU = dict(
    cpu_cores_count=0, mem_banks_count=1, caches_count=2, io_links_count=1, p2p_links_count=0,
    cpu_core_id_base=0, simd_id_base=0x80001000, max_waves_per_simd=8, lds_size_in_kb=64, gds_size_in_kb=0,
    num_gws=64, wave_front_size=64, simd_arrays_per_engine=1, simd_per_cu=4, max_slots_scratch_cu=32,
    vendor_id=0x1002, domain=0, hive_id=0, num_sdma_engines=2, num_sdma_xgmi_engines=0,
    num_sdma_queues_per_engine=8, num_cp_queues=24, max_engine_clk_fcompute=1700, local_mem_size=0,
    capability=0x24002280, debug_prop=0, sdma_fw_version=9, max_engine_clk_ccompute=3000,
)  # fmt: skip

FIRST_GPU_ID = 4242


def write_properties(path, **properties):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key} {value}\n" for key, value in properties.items()))


def write_node(folder, gpu_id, name, properties):
    write_properties(folder / "properties", **properties)
    (folder / "gpu_id").write_text(f"{gpu_id}\n")
    (folder / "name").write_text(f"{name}\n")
    for empty in ("caches", "io_links", "p2p_links"):
        (folder / empty).mkdir(exist_ok=True)
    write_properties(
        folder / "mem_banks/0/properties",
        heap_type=1 if gpu_id else 0, size_in_bytes=16 << 30, flags=0, width=4096, mem_clk_max=1600,
    )  # fmt: skip


def write_link(nodes, source, number, target):
    write_properties(
        nodes / f"{source}/io_links/{number}/properties",
        type=2, node_from=source, node_to=target, weight=20, min_bandwidth=312, max_bandwidth=32000, flags=1,
    )  # fmt: skip


def write_gpu(nodes, number, properties):
    node = number + 1
    properties = EVERY_GPU | properties | {"drm_render_minor": 128 + number}
    write_node(nodes / str(node), FIRST_GPU_ID + number, "ip discovery", properties)
    for level, size in ((1, 16), (2, 8192)):
        write_properties(
            nodes / f"{node}/caches/{level - 1}/properties",
            processor_id_low=EVERY_GPU["simd_id_base"], level=level, size=size, cache_line_size=64,
            cache_lines_per_tag=1, association=4, latency=0, type=9, sibling_map="1,0,0,0",
        )  # fmt: skip
    write_link(nodes, node, 0, 0)
    write_link(nodes, 0, number, node)


def partitions(card, description):
    architecture, _, cut = description.partition("/")
    count = int(cut or 1)
    whole = ARCHITECTURES[architecture]
    share = {key: whole[key] // count for key in ("num_xcc", "simd_count", "array_count")}
    return [
        whole | share | {"unique_id": 0x1234560 + card, "location_id": (3 + card) << 8 | partition}
        for partition in range(count)
    ]


def write_topology(folder, descriptions):
    gpus = [gpu for card, description in enumerate(descriptions) for gpu in partitions(card, description)]
    write_properties(folder / "system_properties", platform_oem=0, platform_id=0, platform_rev=0)
    (folder / "generation_id").write_text("1\n")
    host = dict(
        cpu_cores_count=os.cpu_count(), simd_count=0, mem_banks_count=1, caches_count=0,
        io_links_count=len(gpus), p2p_links_count=0, cpu_core_id_base=0, simd_id_base=0, vendor_id=0,
        device_id=0, drm_render_minor=0, max_engine_clk_ccompute=3000,
    )  # fmt: skip
    write_node(folder / "nodes/0", 0, "", host)
    for number, gpu in enumerate(gpus):
        write_gpu(folder / "nodes", number, gpu)


if __name__ == "__main__":
    write_topology(Path(sys.argv[1]), sys.argv[2:])
