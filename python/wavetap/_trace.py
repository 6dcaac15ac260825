"""A trace as Arrow tables, through libwavetap."""

from __future__ import annotations

import ctypes
import functools
import itertools
import json
import os
import subprocess
import warnings
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from wavetap import _files

if TYPE_CHECKING:
    import pandas
    import pyarrow

_ALL_RANKS, _NO_RANK = -1, -2

_Item = TypeVar("_Item")


class TraceError(Exception):
    """A trace cannot be read or exported."""


class IncompleteTraceWarning(UserWarning):
    """A trace lacks records, so counts and totals from it are too low."""


@functools.cache
def _reader() -> ctypes.CDLL:
    library = ctypes.CDLL(_files.library("libwavetap.so.0"))
    pointer, text, index = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t
    signatures: dict[str, tuple[Any, ...]] = {
        "trace_open": (pointer, text),
        "trace_close": (None, pointer),
        "trace_missing": (text, pointer, index),
        "trace_note": (text, pointer, index),
        "trace_rank": (ctypes.c_int64, pointer, index),
        "trace_stream": (ctypes.c_int, pointer, text, ctypes.c_int64, pointer),
        "table_name": (text, index),
        "last_error": (text,),
    }
    for name, (result, *parameters) in signatures.items():
        function = getattr(library, f"wavetap_{name}")
        function.restype, function.argtypes = result, parameters
    return library


def _last_error() -> TraceError:
    return TraceError(_reader().wavetap_last_error().decode(errors="replace"))


def _listed(item_at: Callable[[int], _Item], end: object = None) -> list[_Item]:
    return list(itertools.takewhile(lambda item: item != end, map(item_at, itertools.count())))


@dataclass(frozen=True)
class Table:
    """Rows that are read from disk each time they are asked for. Anything that reads Arrow takes it."""

    trace: Trace
    name: str
    _rank: int = _ALL_RANKS

    def _stream(self) -> Any:
        from nanoarrow.c_array_stream import allocate_c_array_stream

        stream = allocate_c_array_stream()
        if _reader().wavetap_trace_stream(self.trace._handle, self.name.encode(), self._rank, stream._addr()):
            raise _last_error()
        return stream

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream().__arrow_c_stream__()

    def __arrow_c_schema__(self) -> object:
        return self._stream().get_schema().__arrow_c_schema__()

    def __repr__(self) -> str:
        return f"<wavetap.Table {self.name}: {', '.join(self.columns)}>"

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self._stream().get_schema().children]

    def of_rank(self, rank: int | None) -> Table:
        """Only that rank's rows, reading no other's logs. None is the processes that have no rank."""
        if rank not in self.trace.ranks:
            raise KeyError(f"{self.trace.path} has no rank {rank}")
        return Table(self.trace, self.name, _NO_RANK if rank is None else rank)

    def to_arrow(self) -> pyarrow.Table:
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(self).read_all()

    def to_pandas(self) -> pandas.DataFrame:
        """Names become categories. Integers stay integers where some are missing."""
        import pandas
        import pyarrow

        frame = self.to_arrow().to_pandas(types_mapper={pyarrow.int64(): pandas.Int64Dtype()}.get)
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].cat.remove_unused_categories()
        return frame


class Trace:
    """An open trace; see `wavetap.open`. It holds no file open, and needs no closing."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        reader = _reader()
        self.path = Path(path).expanduser().absolute()
        self._handle = handle = reader.wavetap_trace_open(os.fsencode(self.path))
        if not handle:
            raise _last_error()
        weakref.finalize(self, reader.wavetap_trace_close, handle)

        def lines(line_at: Callable[[int, int], bytes]) -> list[str]:
            return [line.decode() for line in _listed(functools.partial(line_at, handle))]

        self.missing = lines(reader.wavetap_trace_missing)
        """What the trace lacks, a line each; empty if it is complete."""
        self.notes = lines(reader.wavetap_trace_note)
        numbers = _listed(functools.partial(reader.wavetap_trace_rank, handle), _ALL_RANKS)
        self.ranks: list[int | None] = [None if number == _NO_RANK else number for number in numbers]
        """In order, with None first if some rows have no rank."""

    def __repr__(self) -> str:
        return f"wavetap.open({os.fspath(self.path)!r})"

    def __reduce__(self) -> tuple[type[Trace], tuple[Path]]:
        return Trace, (self.path,)

    @property
    def tables(self) -> dict[str, Table]:
        return {name: Table(self, name) for name in map(bytes.decode, _listed(_reader().wavetap_table_name))}

    @property
    def kernels(self) -> Table:
        return Table(self, "kernels")

    @property
    def copies(self) -> Table:
        return Table(self, "copies")

    @property
    def allocations(self) -> Table:
        return Table(self, "allocations")

    @property
    def calls(self) -> Table:
        return Table(self, "calls")

    @property
    def ranges(self) -> Table:
        return Table(self, "ranges")

    @property
    def counters(self) -> Table:
        return Table(self, "counters")

    @property
    def counter_samples(self) -> Table:
        return Table(self, "counter_samples")

    @property
    def processes(self) -> Table:
        return Table(self, "processes")

    def report(self) -> dict[str, Any]:
        """What `wavetap report --json` gives."""
        result = subprocess.run([_files.command(), "report", "--json", self.path], capture_output=True)
        if not result.stdout:  # a damaged trace has a report, which says so
            raise TraceError(result.stderr.decode(errors="replace").strip())
        report: dict[str, Any] = json.loads(result.stdout)
        return report

    def write_parquet(self, folder: str | os.PathLike[str]) -> None:
        """Writes each table as a dataset partitioned by rank, into a new folder."""
        from wavetap import parquet

        parquet.write(self, Path(folder).expanduser())


def open(path: str | os.PathLike[str]) -> Trace:
    """Opens a folder NAME.wavetap, and warns if it lacks records."""
    trace = Trace(path)
    if trace.missing:
        more = f" (and {len(trace.missing) - 1} more in Trace.missing)" if trace.missing[1:] else ""
        warnings.warn(trace.missing[0] + more, IncompleteTraceWarning, stacklevel=2)
    return trace
