"""Mark up a program for the wavetap GPU profiler, and read its traces as Arrow tables."""

from wavetap._markers import mark, pause, paused, range, resume
from wavetap._trace import IncompleteTraceWarning, Table, Trace, TraceError, open

__all__ = [
    "IncompleteTraceWarning",
    "Table",
    "Trace",
    "TraceError",
    "mark",
    "open",
    "pause",
    "paused",
    "range",
    "resume",
]
