"""The rocpd database, and librocprofiler-sdk-rocpd."""

import ctypes
import re
import shutil
import sqlite3

import pytest
from exports import beside, export, open_database, query
from harness import BUILD, execute, shared
from traces import two_processes

LIBRARY = BUILD / "lib" / "librocprofiler-sdk-rocpd.so.1"
SQLITE = 1
TABLES, INDEXES, VIEWS, DATA_VIEWS, SUMMARY_VIEWS, MARKER_VIEWS = range(1, 7)
PERSIST, FOREIGN_KEYS = 1, 2


class Variables(ctypes.Structure):
    _fields_ = (("size", ctypes.c_uint64), ("uuid", ctypes.c_char_p), ("guid", ctypes.c_char_p))


def load_schema(kind, uuid=None, options=0, hint=None, engine=SQLITE):
    """The status, and the address and text of each script given."""
    given = []
    callback = ctypes.CFUNCTYPE(None, *3 * [ctypes.c_int], *4 * [ctypes.c_void_p])(
        lambda *arguments: given.append((arguments[5], ctypes.string_at(arguments[5]).decode()))
    )
    variables = uuid and ctypes.byref(Variables(ctypes.sizeof(Variables), uuid.encode(), uuid.encode()))
    hints = hint and (ctypes.c_char_p * 1)(bytes(hint))
    load = ctypes.CDLL(LIBRARY).rocpd_sql_load_schema
    return load(engine, kind, options, variables, callback, hints, ctypes.c_uint64(1), None), given


def script(kind, **keywords):
    status, ((_, text),) = load_schema(kind, **keywords)
    assert status == 0
    return text


@pytest.fixture
def exported(tmp_path):
    return export(two_processes().write(tmp_path).path, tmp_path, "-f", "rocpd")


def test_the_database_is_sound(exported):
    assert query(exported, "PRAGMA integrity_check") == [("ok",)]
    assert query(exported, "PRAGMA foreign_key_check") == []
    metadata = dict(query(exported, "SELECT tag, value FROM rocpd_metadata"))
    assert metadata["schema_version"] == "3" and metadata["uuid"] == "_" + metadata["guid"].replace("-", "_")
    assert re.fullmatch(r"\w{8}-\w{4}-7\w{3}-[89ab]\w{3}-\w{12}", metadata["guid"])


def test_views_keep_processes_apart(exported):
    columns = "pid, tid, name, region, agent_abs_index, stream, dispatch_id, grid_x, lds_size"
    assert query(exported, f"SELECT {columns} FROM kernels WHERE dispatch_id = 1 ORDER BY pid") == [
        (7, 7, "saxpy(float*)", "forward", 2, "Stream 1", 1, 1024, 512),
        (8, 8, "node", "", 2, "Stream 1", 1, 0, 0),
    ]
    launches = (
        "SELECT r.name, r.category, count(*) FROM kernels k JOIN regions r USING (pid, stack_id) GROUP BY 1"
    )
    assert query(exported, launches) == [
        ("cuLaunchKernel", "CUDA_DRIVER_API", 3),
        ("hipGraphLaunch", "HIP_RUNTIME_API_EXT", 3),
    ]
    assert query(exported, "SELECT name, total_calls, total_duration FROM top_kernels") == [
        ("reduce", 1, 0.5),
        ("saxpy(float*)", 2, 0.4),
        ("node", 3, 0.03),
    ]
    assert query(exported, "SELECT pid, name FROM threads") == [(7, "main"), (8, None)]


def layout(path):
    with open_database(path) as database:
        (uuid,) = database.execute("SELECT value FROM rocpd_metadata WHERE tag = 'uuid'").fetchone()
        names = database.execute(
            "SELECT name, type FROM sqlite_master WHERE name NOT LIKE 'sqlite%'"
        ).fetchall()
        return {
            name.removesuffix(uuid): [
                column[1:4] if kind == "table" and column[1] != "id" else column[1]
                for column in database.execute(f"PRAGMA table_info('{name}')")
            ]
            for name, kind in names
            if not name.startswith("rocpd") or kind == "table"
        }


def test_tables_and_views_have_amds_columns(exported):
    assert layout(beside(exported, "results.db")) == layout(shared("data/results/rocpd/gfx942_results.db"))


# The real database has none of these.
MORE_ROWS = """
INSERT INTO rocpd_info_pmc{0} (id, nid, pid, agent_id, name, symbol)
    SELECT 5, nid, pid, 2, 'W', 'W' FROM processes;
INSERT INTO rocpd_pmc_event{0} (event_id, pmc_id, value)
    SELECT event_id, 5, id * column1 FROM rocpd_kernel_dispatch, (VALUES (1), (2));
INSERT INTO rocpd_track{0} (id, nid, pid, tid, name_id) SELECT 1, nid, pid, tid, 9 FROM threads;
INSERT INTO rocpd_sample{0} (track_id, timestamp, event_id) VALUES (1, 77, 3);
INSERT INTO rocpd_memory_copy{0} (nid, pid, tid, start, end, name_id, dst_agent_id, src_agent_id, size,
    event_id)
    SELECT nid, pid, tid, start, end + 5, 9, 2, 0, 64, event_id FROM rocpd_kernel_dispatch LIMIT 2;
INSERT INTO rocpd_memory_allocate{0} (nid, pid, tid, agent_id, type, level, start, end, size, event_id,
    extdata)
    SELECT nid, pid, tid, 2, 'ALLOC', column1, 5, 9, 64, 4, json_object('flags', 1)
    FROM threads, (VALUES ('REAL'), ('SCRATCH'));
UPDATE rocpd_arg{0} SET extdata = json_object('stream_id', 0) WHERE name = 'stream';
"""


def test_our_views_give_the_rows_that_amds_do(tmp_path):
    database = sqlite3.connect(
        shutil.copyfile(shared("data/results/rocpd/gfx942_results.db"), tmp_path / "a.db")
    )
    (uuid,) = database.execute("SELECT value FROM rocpd_metadata WHERE tag = 'uuid'").fetchone()
    database.executescript(MORE_ROWS.format(uuid))
    views = database.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall()

    def contents():
        return {name: sorted(database.execute(f"SELECT * FROM {name}"), key=repr) for (name,) in views}

    expected = contents()
    assert all(expected.values())
    database.executescript("".join(f"DROP VIEW {name};" for (name,) in views))
    for kind in (VIEWS, DATA_VIEWS, SUMMARY_VIEWS):
        database.executescript(script(kind, uuid=uuid))
    assert contents() == expected


def test_the_library_builds_a_database():
    database = sqlite3.connect(":memory:")
    for kind in range(TABLES, MARKER_VIEWS + 1):
        database.executescript(script(kind, uuid="12-ab", options=FOREIGN_KEYS))
    assert database.execute("PRAGMA foreign_keys").fetchone() == (1,)
    assert database.execute("SELECT value FROM rocpd_metadata_12_ab").fetchall() == [
        ("3",),
        ("_12_ab",),
        ("12-ab",),
    ]
    assert database.execute("SELECT * FROM kernels").fetchall() == []
    assert "{{uuid}}" in script(TABLES)


def test_the_library_takes_hints_keeps_strings_and_checks_arguments(tmp_path):
    (tmp_path / "data_views.sql").write_text("-- {{guid}}")
    _, ((address, _),) = load_schema(DATA_VIEWS, uuid="mine", hint=tmp_path, options=PERSIST)
    assert "CREATE VIEW" in script(VIEWS, hint=tmp_path)
    assert ctypes.string_at(address) == b"-- mine"
    name_of = ctypes.CDLL(LIBRARY).rocpd_get_status_name
    name_of.restype = ctypes.c_char_p
    assert name_of(load_schema(TABLES, engine=0)[0]) == b"ROCPD_STATUS_ERROR_SQL_INVALID_ENGINE"
    assert name_of(load_schema(7)[0]) == b"ROCPD_STATUS_ERROR_SQL_INVALID_SCHEMA_KIND"
    assert execute("nm", "-Dj", "--defined-only", LIBRARY).stdout.split() == [
        *(f"rocpd_get_{name}" for name in ("status_name", "status_string", "version", "version_triplet")),
        "rocpd_sql_load_schema",
    ]
