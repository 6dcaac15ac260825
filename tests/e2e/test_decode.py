"""`wavetap decode` and the SDK's decoder, on traces written here for kernels that clang compiles."""

import json
import os
import random
import re
import shutil
from ctypes.util import find_library
from dataclasses import dataclass

import pytest
from harness import PROGRAMS, WAVETAP, execute, read_csv, wavetap
from thread_traces import LOAD_ADDRESS, Gfx9, Rdna, assemble, capture, clang, load, tokens_for, tool, waves_of
from timelines import Timeline

TRACE, OUTPUT = "7_1_shader_engine_0_1.att", "ui_output_agent_1_dispatch_1"
KERNEL = """\
static inline float root(float x) {
    return __builtin_amdgcn_sqrtf(x);
}
__attribute__((noinline)) float blend(float a, float b) {
    return a > b ? a * b : a - b;
}
kernel void smooth(global float *data, int count) {
    local float tile[64];
    int lane = __builtin_amdgcn_workitem_id_x();
    float sum = 0;
    for (int i = 0; i < count; i++) {
        tile[lane] = data[i * 64 + lane];
        __builtin_amdgcn_s_barrier();
        sum = blend(sum, root(tile[63 - lane]));
    }
    data[lane] = sum;
}
"""
# Its register's number would be a reserved selection in any other SDWA instruction.
COMPARISON = "v_cmp_eq_u32_sdwa s[24:25], v0, v1 src0_sel:BYTE_0 src1_sel:DWORD"
KINDS = {
    "s_delay_alu|s_wait_alu": None,
    "s_barrier_wait|s_wait|s_nop|s_clause|s_set_inst": "immediate",
    "s_barrier": "barrier",
    "s_sendmsg": "message",
    "s_s(et|wap)pc": "jump",
    "s_c?branch": "next",
    "s_load": "smem",
    "s_": "salu",
    "v_": "valu",
    "ds_": "lds",
    "": "vmem",
}


@dataclass
class Instruction:
    mnemonic: str
    operands: str
    source_line: int
    address: int = 0


def compile_kernel(gpu, folder):
    """Gives the compiler's own listing, with addresses from a label on each instruction, and its labels."""
    source, text = folder / "smooth.cl", folder / "smooth.txt"
    source.write_text(KERNEL)
    clang(gpu, "-O2", "-g", "-S", source, "-o", text)
    instructions, labels, lines, source_line = [], {}, [], 0
    for line in text.read_text().splitlines():
        if match := re.match(r"\t\.loc\t\d+ (\d+)", line):
            source_line = int(match[1])
        elif match := re.match(r"([.\w]+):", line):
            labels[match[1]] = len(instructions)
        elif match := re.match(r"\t([a-z]\w+) ?([^;]*)", line):
            lines.append(f"at{len(instructions)}:")
            instructions.append(Instruction(match[1], match[2].strip(), source_line))
        lines.append("" if line == "\t.p2align\t6" else line)  # padding would run, unlisted
    code = assemble(gpu, "\n".join(lines), folder / f"7_{gpu}_code_object_id_3.out")
    for address, number in re.findall(r"(\w{16}) .* at(\d+)$", execute("readelf", "-sW", code).stdout, re.M):
        instructions[int(number)].address = int(address, 16)
    return instructions, labels


def run_wave(tokens, instructions, labels):
    """Loops for a while, and gives the instructions that ran with their times of issue."""
    ran, caller, index = [], None, labels["smooth"]
    tokens.launch(LOAD_ADDRESS + instructions[index].address)
    while (instruction := instructions[index]).mnemonic != "s_endpgm":
        kind = next(kind for pattern, kind in KINDS.items() if re.match(pattern, instruction.mnemonic))
        index += 1
        if kind == "next":
            target = labels[instruction.operands]
            eager = len(ran) > 400 if target >= index else len(ran) < 400
            if instruction.mnemonic == "s_branch" or eager:
                kind, index = "taken", target
        if kind is None:
            continue
        tokens.wait(8)
        if "sqrt" in instruction.mnemonic:
            tokens.stall()
            tokens.wait(400)
        ran.append((instruction, tokens.issue(kind)))
        if kind == "jump":
            index, caller = (labels["blend"], index) if "swappc" in instruction.mnemonic else (caller, None)
            tokens.arrive(LOAD_ADDRESS + instructions[index].address)
    tokens.wait(8)
    tokens.end()
    return ran


def record_kernel(gpu, folder, announce=True):
    tokens = tokens_for(gpu)
    if announce:
        tokens.announce(3, LOAD_ADDRESS, 1 << 16)
    ran = run_wave(tokens, *compile_kernel(gpu, folder))
    (folder / TRACE).write_bytes(tokens.bytes())
    return ran


def assert_followed(folder, ran):
    code = load(folder / "code.json")["code"]
    (wave,) = waves_of(folder)
    *decoded, last = [(code[row[4]], row[0] + row[2]) for row in wave["instructions"]]
    assert last[0][0] == "s_endpgm"
    assert [(row[5], row[0].split()[0], time) for row, time in decoded] == [
        (instruction.address, instruction.mnemonic, time) for instruction, time in ran
    ]
    assert sum("swappc" in instruction.mnemonic for instruction, _ in ran) > 3
    return code, wave, [row for row, _ in decoded]


@pytest.mark.parametrize("gpu", ["gfx90a", "gfx942", "gfx1100", "gfx1201"])
def test_a_compiled_kernel_is_followed_through_branches_and_calls(gpu, tmp_path):
    ran = record_kernel(gpu, tmp_path)
    result = wavetap("decode", tmp_path, "-d", tmp_path, env={"WAVETAP_DISASSEMBLER": "libLLVM.so.19.1"})
    assert result.stderr == ""
    code, wave, rows = assert_followed(tmp_path / OUTPUT, ran)
    assert [row[0] for row in code if row[0].startswith(";")] == ["; smooth", "; blend"]

    source = tmp_path / "smooth.cl"
    for row, (instruction, _) in zip(rows, ran, strict=True):
        assert row[3].split(" -> ")[0] == f"{source}:{instruction.source_line or '?'}"
    (root,) = [row for row in code if "sqrt" in row[0]]
    assert root[3] == f"{source}:2 -> {source}:14"
    assert root[8] == root[6] * (401 if gpu == "gfx1100" else 400)
    instruction_table, source_table = result.stdout.split("Stalled cycles")[1:]
    assert re.search(r"smooth\.cl:2 +v_sqrt_f32", instruction_table.splitlines()[1])
    assert source_table.splitlines()[1].endswith("smooth.cl:2")

    awaited = {code[line][0].split("_")[0] for _, lines in wave["waitcnt"] for line, _ in lines}
    assert awaited == {"s", "global", "ds"}
    assert all(code[line][0].startswith("s_wait") for line, _ in wave["waitcnt"])

    copy = load(tmp_path / OUTPUT / "snapshots.json")
    for part in source.parts:
        copy = copy[part]
    assert (tmp_path / OUTPUT / copy).read_text() == KERNEL


def test_comgr_disassembles_as_llvm_does(tmp_path):
    comgr = find_library("amd_comgr") or pytest.skip("comgr is not installed")
    ran = record_kernel("gfx90a", tmp_path)
    assert wavetap("decode", tmp_path, env={"WAVETAP_DISASSEMBLER": comgr}).stderr == ""
    assert_followed(tmp_path / "decoded" / OUTPUT, ran)


def test_code_that_the_trace_does_not_announce_can_be_placed(tmp_path):
    ran = record_kernel("gfx1201", tmp_path, announce=False)
    code = (tmp_path / "7_gfx1201_code_object_id_3.out").rename(tmp_path / "smooth.hsaco")
    assert "no address" in wavetap("decode", tmp_path).stderr
    assert wavetap("decode", tmp_path, "--code-object", f"{code}@{LOAD_ADDRESS:#x}").stderr == ""
    assert_followed(tmp_path / "decoded" / OUTPUT, ran)
    first = load(tmp_path / "decoded" / OUTPUT / "code.json")
    wavetap("decode", tmp_path, "--code-object", f"{code}@{LOAD_ADDRESS:#x}")
    assert load(tmp_path / "decoded" / OUTPUT / "code.json") == first
    assert "is not FILE@ADDRESS" in wavetap("decode", tmp_path, "--code-object", code, status=1).stderr


def test_a_gpu_that_the_disassembler_lacks(tmp_path):
    name = "gfx950-gemm-32se"
    (theirs,) = capture(name).glob("ui_output_*")
    for trace in capture(name).glob("*.att"):
        shutil.copyfile(trace, tmp_path / trace.name)
    code = assemble("gfx942", ".globl k\nk: s_endpgm", tmp_path / "3785403_gfx950_code_object_id_3.out")
    code.write_bytes(code.read_bytes()[:48] + b"\x4f" + code.read_bytes()[49:])
    env, ours = {"WAVETAP_DISASSEMBLER": "libLLVM.so.19.1"}, tmp_path / "decoded" / theirs.name
    assert "cannot disassemble gfx950" in wavetap("decode", tmp_path, env=env).stderr
    for file in "occupancy.json", "se3_perfcounter.json":
        assert load(ours / file) == load(theirs / file)
    assert len(load(ours / "realtime.json")) == 33 and load(ours / "code.json")["code"] is None

    (tmp_path / theirs.name).mkdir()
    shutil.copyfile(theirs / "code.json", tmp_path / theirs.name / "code.json")
    assert "no address" not in wavetap("decode", tmp_path, env=env).stderr
    assert load(ours / "code.json") == load(theirs / "code.json")


def record_junk(folder):
    """A kernel that ends at once. After it come a sound comparison, reserved SDWA selections and noise."""
    (folder / "junk").write_bytes(random.Random(1).randbytes(1 << 19))
    reserved = [f".long 0x020000f9, {0x06060600 | bits}" for bits in (7 << 8, 3 << 11, 7 << 16, 7 << 24)]
    lines = [".globl k", "k: s_endpgm", COMPARISON, *reserved, f'.incbin "{folder}/junk"']
    code = assemble("gfx942", "\n".join(lines), folder / "7_gfx942_code_object_id_3.out", "-Ttext=0x10000")
    tokens = Gfx9()
    tokens.announce(3, LOAD_ADDRESS, 1 << 24)
    tokens.launch(LOAD_ADDRESS + 0x10000)
    tokens.end()
    (folder / TRACE).write_bytes(tokens.bytes())
    return code


def test_bytes_that_are_no_instructions(tmp_path, monkeypatch):
    monkeypatch.setenv("WAVETAP_DISASSEMBLER", "libLLVM.so.19.1")
    code = record_junk(tmp_path)
    assert wavetap("decode", tmp_path).stderr == ""
    texts = [row[0] for row in load(tmp_path / "decoded" / OUTPUT / "code.json")["code"]]
    assert texts[1:3] == ["s_endpgm", COMPARISON] and texts.count(".long 0x020000f9") == 4
    (instruction,) = sdk_records(tmp_path / TRACE, 3, LOAD_ADDRESS, code)("instruction")
    assert instruction[4:] == [3, 0x10000]


def test_the_command_outlives_a_disassembler_that_crashes(tmp_path):
    source, library = tmp_path / "comgr.c", tmp_path / "comgr.so"
    source.write_text(
        "int amd_comgr_create_disassembly_info(void) { return 0; }\n"
        "int amd_comgr_destroy_disassembly_info(void) { return 0; }\n"
        "int amd_comgr_disassemble_instruction(void) { __builtin_trap(); }\n"
    )
    execute(tool("cc"), "-shared", source, "-o", library)
    record_junk(tmp_path)
    result = wavetap("decode", tmp_path, env={"WAVETAP_DISASSEMBLER": library})
    assert "the disassembler crashes on k" in result.stderr and waves_of(tmp_path / "decoded" / OUTPUT)


def listed(folder, *texts):
    """Code that is known only from a listing, four bytes to a line."""
    rows = [[text, 0, 0, "", 3, 256 + 4 * max(index - 1, 0)] for index, text in enumerate(["; k", *texts])]
    (folder / OUTPUT).mkdir()
    (folder / OUTPUT / "code.json").write_text(json.dumps({"code": rows}))


def launched(tokens):
    tokens.announce(3, LOAD_ADDRESS, 1 << 16)
    tokens.launch(LOAD_ADDRESS + 256)
    return tokens


def decode_tokens(folder, tokens, *options):
    (folder / TRACE).write_bytes(tokens.bytes())
    return wavetap("decode", folder, *options), folder / "decoded" / OUTPUT


def test_stalled_messages_on_gfx9_count_as_amd_counts_them(tmp_path):
    listed(tmp_path, "v_nop", "s_barrier", "s_endpgm")
    tokens = launched(Gfx9())
    tokens.issue("valu")
    for gap, stall, finish in (4, 8, lambda: tokens.issue("barrier")), (40, 12, tokens.end):
        tokens.wait(gap)
        tokens.stall()
        tokens.wait(stall)
        finish()
    (wave,) = waves_of(decode_tokens(tmp_path, tokens)[1])
    assert wave["instructions"] == [[100, 6, 0, 4, 1], [112, 9, 12, 12, 2], [160, 11, 12, 16, 3]]
    assert wave["timeline"] == [[2, 4], [4, 8], [3, 12], [2, 36], [4, 0], [4, 16]]


@pytest.mark.parametrize("gpu", ["gfx942", "gfx1100", "gfx1201"])
def test_shader_data_and_lost_tokens(gpu, tmp_path):
    listed(tmp_path, "v_nop", "v_nop", "v_nop", "s_endpgm")
    tokens = launched(tokens_for(gpu))
    tokens.issue("valu")
    tokens.wait(20)
    tokens.shader_data(0xDEADBEEF)
    tokens.lose_tokens()
    tokens.issue("valu")
    tokens.wait(8)
    tokens.end()
    result, folder = decode_tokens(tmp_path, tokens)
    assert "the GPU lost tokens" in result.stderr and "2 of 3 instructions" in result.stderr
    assert [row[4] for row in waves_of(folder)[0]["instructions"]] == [1, 0, 0]
    ((name, begin, end),) = load(folder / "filenames.json")["shaderdata_filenames"]["0"]
    assert load(folder / name)["records"] == [[120, 0xDEADBEEF, 0, 0, 0, 0]] and begin == end == 120


def test_perfetto_follows_a_change_of_the_shader_clock(tmp_path):
    tokens = Rdna(12)
    tokens.clock(1000)
    tokens.launch(LOAD_ADDRESS)
    for cycles, ticks in (1900, 1100), (1000, 1200):  # 2 GHz, then 1 GHz
        tokens.wait(cycles - 200)
        tokens.issue("valu")
        tokens.wait(200)
        tokens.clock(ticks)
    tokens.end()
    _, folder = decode_tokens(tmp_path, tokens, "-f", "pftrace")
    timeline = Timeline(folder.with_suffix(".pftrace"))
    assert [piece.start for piece in timeline.of("VALU")] == [900, 1800]
    assert [(piece.start, piece.end) for piece in timeline.of("wave")] == [(50, 2000)]
    assert load(folder / "realtime.json")["SE0"] == [[0, 1000], [2000, 1100], [3000, 1200]]


def short_trace(instructions=1):
    tokens = launched(Gfx9())
    for _ in range(instructions):
        tokens.issue("valu")
        tokens.wait(4)
    tokens.end()
    return tokens.bytes()


def test_processes_with_the_same_dispatch_numbers_stay_apart(tmp_path):
    (tmp_path / "host").mkdir()
    for process in 7, 8:
        (tmp_path / "host" / f"{process}_1_shader_engine_0_1.att").write_bytes(short_trace(process))
    wavetap("decode", tmp_path)
    for process in 7, 8:
        (wave,) = waves_of(tmp_path / "decoded" / "process_host" / str(process) / OUTPUT)
        assert len(wave["instructions"]) == process + 1


@pytest.mark.parametrize("name", [TRACE, "renamed.att"])
def test_each_run_in_a_folder_gets_its_own_listing(name, tmp_path):
    texts = {"": "v_nop", "a": "v_mov_b32 v0, 1", "ab": "v_mov_b32 v0, 2"}
    for run, text in texts.items():
        (tmp_path / run).mkdir(exist_ok=True)
        (tmp_path / run / name).write_bytes(short_trace())
        listed(tmp_path / run, text, "s_endpgm")
    assert wavetap("decode", tmp_path).stderr == ""
    decoded = [load(file)["code"][1][0] for file in (tmp_path / "decoded").rglob("code.json")]
    assert sorted(decoded) == sorted(texts.values())


def test_pipes_are_not_waited_for(tmp_path):
    (tmp_path / TRACE).write_bytes(short_trace())
    (tmp_path / OUTPUT).mkdir()
    for name in "7_gfx942_code_object_id_3.out", f"{OUTPUT}/code.json":
        os.mkfifo(tmp_path / name)
    assert "code is missing" in wavetap("decode", tmp_path).stderr


def test_decoding_again_leaves_nothing_stale(tmp_path):
    other = tmp_path / "7_1_shader_engine_1_1.att"
    for path in tmp_path / TRACE, other:
        path.write_bytes(short_trace())
    wavetap("decode", tmp_path, "-d", tmp_path)
    assert waves_of(tmp_path / OUTPUT, 1)
    other.unlink()
    wavetap("decode", tmp_path, "-d", tmp_path)
    assert waves_of(tmp_path / OUTPUT, 0) and not waves_of(tmp_path / OUTPUT, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"\x11\x80", "shorter than a header"),
        (b"Kind,Name\n" * 9, "not a thread trace"),
        (bytes(64), "not a thread trace"),
        (b"\x11\x01" + bytes(30), "gfx10"),
    ],
)
def test_a_file_that_is_no_trace_is_named_and_the_rest_decoded(content, cause, tmp_path):
    (tmp_path / TRACE).write_bytes(short_trace())
    (tmp_path / "7_1_shader_engine_1_1.att").write_bytes(content)
    line = wavetap("decode", tmp_path, status=1).stderr.splitlines()[0]
    assert "7_1_shader_engine_1_1.att" in line and cause in line
    assert waves_of(tmp_path / "decoded" / OUTPUT)


def test_other_bad_input_gets_one_line(tmp_path):
    def complaint(*words, status=1):
        return wavetap("decode", *words, status=status).stderr.splitlines()[0]

    assert "holds no thread traces" in complaint(tmp_path)
    assert "No such file" in complaint(tmp_path / "absent")
    assert "no format" in complaint(tmp_path, "-f", "otf2", status=2)
    assert "at least 1" in complaint(tmp_path, "--top", 0, status=2)
    (tmp_path / TRACE).write_bytes(short_trace())
    assert "name is empty" in complaint(tmp_path, "-d", "")
    assert "cannot create the folder" in complaint(tmp_path, "-d", tmp_path / TRACE / "out")
    full = execute("sh", "-c", '"$@" >/dev/full', "sh", WAVETAP, "decode", tmp_path, status=1)
    assert "cannot write the tables" in full.stderr
    listed(tmp_path)
    (tmp_path / OUTPUT / "code.json").write_text('{"code": [["v_nop"]]}')
    assert "row 1 lacks" in complaint(tmp_path, status=0)
    (tmp_path / "7_gfx942_code_object_id_3.out").write_text("#!/bin/sh\n")
    assert "not a linked code object" in complaint(tmp_path)


def test_text_from_a_listing_stays_text(tmp_path):
    text = '=cmd("\x1b[2J")'
    listed(tmp_path, text, "s_endpgm")
    tokens = launched(Gfx9())
    tokens.stall()
    tokens.wait(8)
    tokens.issue("valu")
    tokens.wait(4)
    tokens.end()
    result, folder = decode_tokens(tmp_path, tokens)
    assert "=cmd" in result.stdout and "\x1b" not in result.stdout
    assert load(folder / "code.json")["code"][1][0] == text
    assert read_csv(folder.parent / f"stats_{OUTPUT}.csv")[1]["Instruction"].startswith("'=cmd")


def sdk_records(*words):
    records = [json.loads(line) for line in execute(PROGRAMS / "sdk_decode", *words).stdout.splitlines()]
    return lambda kind: [record[1:] for record in records if record[0] == kind]


@pytest.mark.parametrize("announce", [True, False])
def test_the_sdk_gives_what_the_command_writes(announce, tmp_path):
    record_kernel("gfx942", tmp_path, announce)
    code = tmp_path / "7_gfx942_code_object_id_3.out"
    wavetap("decode", tmp_path, "--code-object", f"{code}@{LOAD_ADDRESS}")
    folder = tmp_path / "decoded" / OUTPUT
    rows, (wave,) = load(folder / "code.json")["code"], waves_of(folder)
    records = sdk_records(tmp_path / TRACE, 3, LOAD_ADDRESS, code)
    assert records("gfxip") == [[9]] and records("info") == []
    assert records("wave") == [[0, 0, 0, wave["begin"], wave["end"]]]
    assert records("instruction") == [[*row[:4], 3, rows[row[4]][5]] for row in wave["instructions"]]
    assert records("state") == wave["timeline"]
    assert records("occupancy") == [[*row[:5], 3, rows[0][5]] for row in load(folder / "occupancy.json")["0"]]


def test_the_sdk_gives_counters_clocks_and_shader_data(tmp_path):
    tokens = launched(Rdna(12))
    tokens.shader_data(77)
    tokens.issue("valu")
    (tmp_path / TRACE).write_bytes(tokens.bytes())
    records = sdk_records(tmp_path / TRACE)
    assert records("shaderdata") == [[100, 77]] and records("info") == [[1], [2]]

    folder = capture("gfx942-ck-bmm")
    records = sdk_records(folder / "28_5600_shader_engine_0_2.att")
    assert records("realtime") == load(folder / "ui_output_agent_5600_dispatch_2/realtime.json")["SE0"]
    assert records("frequency") == [[100_000_000]]
    folder = capture("gfx950-gemm-32se")
    records = sdk_records(folder / "3785403_32617_shader_engine_3_3.att")
    assert (
        records("counters") == load(folder / "ui_output_agent_32617_dispatch_3/se3_perfcounter.json")["data"]
    )
