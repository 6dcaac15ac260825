"""Turns a table of the calls that AMD's interface traces, RUNTIME_calls.txt under src/, into C.

    generate_amd_calls.py header RUNTIME FILE    the public include/rocprofiler-sdk/RUNTIME/api_args.h
    generate_amd_calls.py lists RUNTIME FILE     macros that list the calls, for the back end

A table begins with the types that its calls mention:

    enum, handle, pointer, opaque NAME...   declared by the runtime's headers; stand-ins serve without them
    typedef ...                             likewise, with the stand-in spelled out
    common typedef ...                      declared by the public header alone
    plain TYPE NAME...                      not in every release's headers, so written as TYPE
    member TYPE NAME                        one more member of the union of arguments
    result TYPE MEMBER                      where the payload keeps a result of this type

Then each [DOMAIN] has one prototype a line, followed by SUBMITS or WAITS where the call does.
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

STAND_INS = {
    "enum": "typedef int {0};",
    "handle": "typedef struct {{ uint64_t handle; }} {0};",
    "pointer": "typedef struct {0}_target *{0};",
    "opaque": "typedef struct {0} {0};",
}

# The condition under which the runtime's own headers have been included.
HAS_REAL_TYPES = {
    "hsa": "HSA_RUNTIME_INC_HSA_H_",
    "hip": "HIP_INCLUDE_HIP_HIP_RUNTIME_API_H",
    "ompt": "__OMPT__",
}

PROTOTYPE = re.compile(r"(?P<result>.*?) ?(?P<name>\w+)\((?P<parameters>.*)\) ?(?P<role>SUBMITS|WAITS)?")
PARAMETER_NAME = re.compile(r"(?<=\(\*)\w+(?=\))|\w+$")
OUTER_COMMA = re.compile(r", (?![^(]*\))")


@dataclass
class Parameter:
    name: str
    type: str  # as the runtime spells it
    declaration: str  # in types that every release has


@dataclass
class Call:
    name: str
    result: str
    parameters: list[Parameter]
    role: str


@dataclass
class Table:
    stand_ins: list[str] = field(default_factory=list)
    common: list[str] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    plain: dict[str, str] = field(default_factory=dict)
    results: dict[str, str] = field(default_factory=dict)
    domains: dict[str, list[Call]] = field(default_factory=dict)

    def read_types(self, line: str) -> None:
        kind, _, rest = line.partition(" ")
        if kind == "typedef":
            self.stand_ins.append(line)
        elif kind == "common":
            self.common.append(rest)
        elif kind == "member":
            self.members.append(rest)
        elif kind == "plain":
            replacement, *names = rest.split()
            self.plain |= dict.fromkeys(names, replacement)
        elif kind == "result":
            type_name, member, _ = re.split(r"(\w+$)", rest)
            self.results[type_name.strip()] = member
        else:
            self.stand_ins += [STAND_INS[kind].format(name) for name in rest.split()]

    def read_parameter(self, text: str) -> Parameter:
        name = PARAMETER_NAME.search(text)
        assert name, text
        declaration = re.sub(r"\w+", lambda word: self.plain.get(word[0], word[0]), text)
        return Parameter(name[0], (text[: name.start()] + text[name.end() :]).strip(), declaration)

    def read_call(self, line: str) -> Call:
        parts = PROTOTYPE.fullmatch(line)
        assert parts, line
        texts = [text for text in OUTER_COMMA.split(parts["parameters"]) if text != "void"]
        parameters = [self.read_parameter(text) for text in texts]
        return Call(parts["name"], parts["result"], parameters, parts["role"] or "OTHER")


def table_path(runtime: str) -> Path:
    return next(ROOT.glob(f"src/*/*/{runtime}_calls.txt"))


def read_table(runtime: str) -> Table:
    table = Table()
    calls: list[Call] | None = None
    for line in table_path(runtime).read_text().splitlines():
        if not line or line.startswith("#"):
            continue
        if line.startswith("["):
            calls = table.domains[line.strip("[]")] = []
        elif calls is None:
            table.read_types(line)
        else:
            calls.append(table.read_call(line))
    return table


def header_lines(runtime: str, table: Table) -> list[str]:
    prefix = "rocprofiler_ompt" if runtime == "ompt" else f"rocprofiler_{runtime}_api"
    foreign = f"rocprofiler-sdk/foreign/{runtime}.h"

    def member(call: Call) -> str:
        fields = [parameter.declaration for parameter in call.parameters] or [f"{prefix}_no_args no_args"]
        return f"    struct {{ {'; '.join(fields)}; }} {call.name};"

    def stand_ins() -> list[str]:
        condition = f"\n#ifndef {HAS_REAL_TYPES[runtime]} /* stand-ins for the runtime's own types */"
        return [condition, *table.stand_ins, "#endif\n"]

    def results() -> list[str]:
        members = (f"    {type_name} {name};".replace("* ", "*") for type_name, name in table.results.items())
        return [f"\ntypedef union {prefix}_retval_t {{", *members, f"}} {prefix}_retval_t;"]

    return [
        *([f"#include <{foreign}>"] if (ROOT / "include" / foreign).exists() else []),
        "#include <rocprofiler-sdk/fwd.h>",
        "\n#include <stdbool.h>",
        '\n#ifdef __cplusplus\nextern "C" {\n#endif',
        *(stand_ins() if table.stand_ins else []),
        *table.common,
        f"\ntypedef struct {prefix}_no_args {{\n    char empty;\n}} {prefix}_no_args;",
        *(results() if table.results else []),
        "\n/* A call's arguments are in the member that has its name. */",
        f"typedef union {prefix}_args_t {{",
        *(member(call) for calls in table.domains.values() for call in calls),
        *(f"    {extra};" for extra in table.members),
        f"}} {prefix}_args_t;",
        "\n#ifdef __cplusplus\n}\n#endif",
    ]


def list_entry(table: Table, domain: str, call: Call) -> str:
    declarations = ", ".join(parameter.declaration for parameter in call.parameters) or "void"
    names = ", ".join(parameter.name for parameter in call.parameters)
    described = "".join(f'PARAMETER({call.name}, {each.name}, "{each.type}") ' for each in call.parameters)
    kept = "DISCARDED" if call.result == "void" else f"KEPT({table.results[call.result]})"
    return (
        f"    CALL({domain}, {call.name}, {call.role}, {call.result}, {kept}, "
        f"({declarations}), ({names}), ({described})) \\"
    )


def list_lines(runtime: str, table: Table) -> list[str]:
    lines = []
    for domain, calls in table.domains.items():
        lines += [
            f"#define {domain}_CALLS(CALL) \\",
            *(list_entry(table, domain, call) for call in calls),
            "",
        ]
    every = " ".join(f"{domain}_CALLS(CALL)" for domain in table.domains)
    if runtime.upper() in table.domains:
        return lines
    return [*lines, f"#define {runtime.upper()}_CALLS(CALL) {every}"]


def main(form: str, runtime: str, path: str) -> None:
    banner = f"/* Generated by scripts/generate_amd_calls.py from {table_path(runtime).relative_to(ROOT)}. */"
    body = {"header": header_lines, "lists": list_lines}[form](runtime, read_table(runtime))
    Path(path).write_text("\n".join([banner, "/* clang-format off */", "#pragma once\n", *body, ""]))


if __name__ == "__main__":
    main(*sys.argv[1:])
