"""Where the command and the libraries are."""

import functools
import os
import shutil
from pathlib import Path


@functools.cache
def prefix() -> Path:
    """A wheel brings its own. Otherwise they are those of the `wavetap` on PATH, installed or only built."""
    own = Path(__file__).resolve().parent / "native"
    if own.is_dir():
        return own
    found = shutil.which("wavetap")
    if not found:
        raise FileNotFoundError("this copy of the wavetap package needs the wavetap command on PATH")
    return Path(found).resolve().parents[1]


def command() -> Path:
    return prefix() / "bin" / "wavetap"


def library(name: str) -> str:
    private = prefix() / "lib" / "wavetap" / name
    return os.fspath(private if private.exists() else prefix() / "lib" / name)
