"""Reading what the sampler gave to a trace and to `serve`."""

import contextlib
import os
import subprocess
import time
import urllib.request

from harness import WAVETAP, wavetap


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def samples_of(trace, name):
    rows = [row for row in trace.rows("counter_samples") if row["Counter_Name"] == name]
    return [
        (int(row["Start_Timestamp"]), int(row["End_Timestamp"]), float(row["Counter_Value"])) for row in rows
    ]


@contextlib.contextmanager
def sampled_twice_of_four_times(folder, program):
    """Makes job.wavetap in `folder`. The job lasts through the block, stopped."""
    command = [WAVETAP, "run", "-d", folder, "-o", "job", "--paused", "--sample-counters", "--"]
    script = f"echo; while read line; do {program} >/dev/null; echo; done"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*command, "sh", "-c", script], text=True, **pipes) as job:
        job.stdout.readline()
        for verb in ("start", "stop", "start", "stop"):
            wavetap(verb, job.pid)
            print(file=job.stdin, flush=True)
            job.stdout.readline()
        yield
        job.communicate()


@contextlib.contextmanager
def serving(*words, env=None):
    command = [WAVETAP, "serve", "--port", "0", *words]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env={**os.environ, **(env or {})}
    ) as server:
        try:
            yield next(line.split()[-1] for line in server.stderr if "serving" in line)
        finally:
            server.terminate()


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as reply:
        return reply.read().decode()


def metric(text, name, *labels):
    lines = [line for line in text.splitlines() if line.startswith(f"wavetap_{name}{{")]
    return next((float(line.split()[-1]) for line in lines if all(label in line for label in labels)), None)
