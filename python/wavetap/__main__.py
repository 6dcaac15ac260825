"""`python -m wavetap`, and the commands that the wheel installs."""

import os
import signal
import sys
from typing import NoReturn

from wavetap import _files


def _become(name: str) -> NoReturn:
    # Python ignores these, and the profiled program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(_files.command(), [name, *sys.argv[1:]])


def main() -> NoReturn:
    _become("wavetap")


def rocprofv3() -> NoReturn:
    _become("rocprofv3")


if __name__ == "__main__":
    main()
