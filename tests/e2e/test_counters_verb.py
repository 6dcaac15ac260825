"""Catalogues, through `wavetap counters`: no device is needed."""

import csv
import itertools
import json
import re
from collections import Counter

import pytest
from harness import shared, wavetap

DEFINITIONS = "data/counter-definitions"
FILES = ["2024-10", "2025-08", "schema-version-key", "with-gfx115x"]
LISTED = """rocprofiler-sdk:
  counters-schema-version: 1
  counters:
  - name: faults
    description: All faults
    definitions:
    - architectures: [gfx942, cpu]
      expression: minor_faults + major_faults
"""
KEYED = """faults:
  description: All faults
  architectures:
    gfx942/cpu:
      expression: minor_faults + major_faults
"""
ALIAS_BOMB = (
    "- &c {name: a, definitions: [&d {architectures: x, expression: EXPRESSION}" + ", *d" * 9999 + "]}\n"
)
ALIAS_BOMB = ALIAS_BOMB.replace("EXPRESSION", "b" * 999) + "- *c\n" * 9999


def counters(*words, **options):
    return {row["name"]: row for row in json.loads(wavetap("counters", "--json", *words, **options).stdout)}


def plan(*words):
    return json.loads(wavetap("counters", "--json", *words).stdout)


def amd(architecture, version="2025-08"):
    return ["--arch", architecture, "--definitions", shared(f"{DEFINITIONS}/counter_defs-{version}.yaml")]


@pytest.fixture(scope="module")
def gh100():
    result = wavetap("counters", "--arch", "GH100", "waves", status=None)
    if result.returncode:
        pytest.skip(result.stderr)
    return ["--arch", "GH100"]


def test_the_cpu_needs_no_definitions():
    found = counters("--arch", "cpu")
    assert {"task_clock", "page_faults", "context_switches", "cpu_cycles", "cpu_instructions"} <= found.keys()
    assert found["instructions"]["expression"] and "waves" not in found
    assert list(counters("*_faults")) == [
        f"{kind}_faults" for kind in ("alignment", "emulation", "major", "minor", "page")
    ]
    assert "task_clock" in counters("NANOSECONDS")
    assert re.search(r"Dimensions +INSTANCE\[\d+\]", wavetap("counters", "task_clock").stdout)


@pytest.mark.parametrize("version", FILES)
def test_every_expression_of_every_architecture_compiles(version):
    text = shared(f"{DEFINITIONS}/counter_defs-{version}.yaml").read_text()
    architectures = sorted(set(re.findall(r"(?:- |/|    )(gfx[0-9a-f]+)(?=[/:\n])", text)))
    assert len(architectures) > 15
    for architecture in architectures:
        result = wavetap("counters", "--json", *amd(architecture, version))
        assert json.loads(result.stdout)
        assert all(
            re.match(r"wavetap: left out \w+ \(.*:\d+\), column \d+", line)
            for line in result.stderr.splitlines()
        )


def test_extra_files_add_to_the_definitions():
    assert "TEST_YAML_LOAD" in counters(
        *amd("gfx90a"), "-E", shared(f"{DEFINITIONS}/extra/extra_counters.yaml")
    )
    olcf = shared(f"{DEFINITIONS}/extra/olcf_derived_metrics.yaml")
    assert set(re.findall(r"- name: (\w+)", olcf.read_text())) <= counters(*amd("gfx90a"), "-E", olcf).keys()


@pytest.mark.parametrize(
    "capture", ["gfx950-tinygrad-gemm", "gfx1100-tinygrad-gemm", "gfx1201-tinygrad-plus"]
)
def test_instances_are_those_that_real_hardware_gave(capture):
    with shared(f"data/thread-trace/{capture}/pmc_instances.csv").open() as file:
        real = Counter(row["counter"] for row in csv.DictReader(file) if row["dispatch"] == "1")
    ours = counters(*amd(capture.split("-")[0]))
    assert len(real.keys() & ours.keys()) >= 5
    for name in real.keys() & ours.keys():
        count = 1
        for dimension in ours[name]["dimensions"]:
            count *= dimension["size"]
        assert count == real[name], name


def test_a_plan_keeps_a_ratio_in_one_pass():
    found = plan(*amd("gfx942"), "--plan", "FETCH_SIZE,WRITE_SIZE", "l2_hit_rate", "waves")
    assert (found["pass_count"], found["spanning"]) == (2, [])
    assert any({"TCC_HIT", "TCC_MISS"} <= set(names) for names in found["passes"])


def test_definitions_are_found_in_rocm_or_by_the_variable(tmp_path):
    folder = tmp_path / "share" / "rocprofiler-sdk"
    folder.mkdir(parents=True)
    assert (
        "--definitions"
        in wavetap("counters", "--arch", "gfx90a", env={"ROCM_PATH": tmp_path}, status=1).stderr
    )
    (folder / "config.yaml").write_text("SQ_WAVES: {architectures: {gfx90a: {block: SQ, event: 4}}}")
    for env in ({"ROCM_PATH": tmp_path}, {"ROCPROFILER_METRICS_PATH": folder}):
        assert {"SQ_WAVES", "waves"} <= counters("--arch", "gfx90a", env=env).keys()


def test_nvidia_names_take_any_suffix(gh100):
    found = counters(*gh100)
    assert len(found) > 3650 and {"dram__bytes_read.sum", "flops_fp32", "l2_hit_rate"} <= found.keys()
    assert list(counters(*gh100, "dram__bytes_read.max.per_second")) == ["dram__bytes_read.max.per_second"]
    assert (
        "as in dram__bytes_read.sum"
        in wavetap("counters", *gh100, "--plan", "dram__bytes_read", status=1).stderr
    )


def test_cupti_has_the_last_word_on_passes(gh100):
    assert plan(*gh100, "--plan", "dram_read_bytes", "instructions")["pass_count"] == 1
    assert plan(*gh100, "--plan", "sm__throughput.avg.pct_of_peak_sustained_elapsed")["pass_count"] == 8


@pytest.mark.parametrize(
    "content",
    [
        LISTED.encode(),
        KEYED.encode(),
        LISTED.split("counters:\n")[1].encode(),
        b"\xef\xbb\xbf" + LISTED.replace("\n", "\r\n").encode(),
        LISTED.encode("utf-16"),
        f"---\n# mine\n\n{LISTED.replace('expression', 'Expression').replace('cpu', 'CPU')}\n---\n".encode(),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "mine.yaml").write_bytes(content)
    found = counters("-E", tmp_path / "mine.yaml", "faults")["faults"]
    assert (found["description"], found["expression"]) == ("All faults", "minor_faults + major_faults")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            LISTED.replace("+ major_faults", "+ majr_faults"),
            "mine.yaml:7), column 16: cpu has no counter 'majr_faults'",
        ),
        (LISTED.replace("minor_faults", "faults"), "a cycle: faults -> faults"),
        (LISTED.replace("expression", "formula"), "mine.yaml:7: faults needs either an expression"),
        (LISTED.replace(", cpu]", "]"), "'faults', which is defined only for other architectures"),
        (LISTED.replace("version: 1", "version: 2"), "only 1 is known"),
        (LISTED.replace("  - name", "\t- name"), "mine.yaml:4:1: not valid YAML"),
        (LISTED.replace("  - name", "\t- name"), "spaces, not tabs"),
        (LISTED.replace(": ", ":\u00a0", 1), "no-break spaces"),
        (f"```yaml\n{LISTED}```\n", "backquotes"),
        ('<gfx9>\n<metric name="a" expr=b descr="c: d: e"></metric>', "old XML format"),
        (
            LISTED + LISTED.split("counters:\n")[1].replace("- name", "  name"),
            "mine.yaml:9: 'name' is given twice",
        ),
        (LISTED + LISTED, "mine.yaml:9: 'rocprofiler-sdk' is given twice"),
        ("[" * 100_000, "nested more than 64 deep"),
        ("- " * 100_000, "nested more than 64 deep"),
        ("".join(f"- &a{i} x\n" for i in range(100_000)), "more than 4096 anchors"),
        ("#" * (17 << 20), "limit"),
        (
            ALIAS_BOMB,
            "with its aliases written out, this is larger than the limit of 64 MiB",
        ),
        (LISTED.replace("minor_faults", "(" * 101 + "1" + ")" * 101), "nested more than 100 deep"),
        (LISTED.replace("minor_faults", "1+" * (1 << 19) + "1"), "longer than the limit of 1 MiB"),
    ],
    ids=itertools.count(),
)
def test_a_mistake_is_named_with_its_place(tmp_path, content, words):
    (tmp_path / "mine.yaml").write_text(content)
    assert words in wavetap("counters", "-E", tmp_path / "mine.yaml", "--plan", "faults", status=1).stderr


def test_every_extra_file_counts(tmp_path):
    for name in ("first", "second", "third"):
        (tmp_path / name).write_text(LISTED.replace("name: faults", f"name: my_{name}"))
    words = ["-E", tmp_path / "second", "-E", tmp_path / "third", "my_*"]
    assert len(counters(*words, env={"WAVETAP_EXTRA_COUNTERS": str(tmp_path / "first")})) == 3


def test_a_file_of_nothing_but_mistakes_is_reported_in_full(tmp_path):
    line = "- {name: mine_%d, definitions: [{architectures: cpu, expression: mime_%d}]}\n"
    (tmp_path / "mine.yaml").write_text("".join(line % (i, i) for i in range(10_000)))
    said = wavetap("counters", "-E", tmp_path / "mine.yaml").stderr
    assert (said.count("left out"), said.count("did you mean")) == (10_000, 100)


def test_what_is_not_there_is_refused():
    assert "did you mean task_clock?" in wavetap("counters", "task_clok", status=1).stderr
    assert "like gfx942, GH100 or cpu" in wavetap("counters", "--arch", "voodoo2", status=1).stderr
    assert "several chips are sm_86" in wavetap("counters", "--arch", "sm_86", status=1).stderr
    assert "'sm_99' is no architecture" in wavetap("counters", "--arch", "sm_99", status=1).stderr


@pytest.mark.parametrize("name", ["H100", "nvidia h200", "sm_90", "SM90a", "gh100"])
def test_an_nvidia_chip_is_known_by_its_product_or_capability(gh100, name):
    assert plan("--arch", name, "--plan", "waves")["architecture"] == "GH100"


@pytest.mark.parametrize(
    ("name", "chip"), [("MI300X", "gfx942"), ("AMD Instinct MI250X", "gfx90a"), ("mi-100", "gfx908")]
)
def test_an_amd_chip_is_known_by_its_product(tmp_path, name, chip):
    definitions = tmp_path / "counters.yaml"
    definitions.write_text("SQ_WAVES: {architectures: {amd: {block: SQ, event: 4}}}")
    assert plan("--arch", name, "--definitions", definitions, "--plan", "waves")["architecture"] == chip
