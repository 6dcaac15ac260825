"""Times `report --html` on made-up traces, and the page in headless Chromium.

Usage: open_page.py [KERNELS...]
Each kernel has a launch call too. "open" runs from asking for the file to the first frame with the timeline
drawn, and "frame" is the slowest repaint while zooming from the whole run to one kernel. Each is the best of
five. The floor is the page of a trace with one kernel.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

BUILD = Path(os.environ.get("WAVETAP_BUILD", Path(__file__).resolve().parents[2] / "build"))
ROUNDS = 5

AT_FIRST_FRAME = """async () => {
  while (!page.timeline.status.textContent) await new Promise(requestAnimationFrame);
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now();
}"""

SLOWEST_FRAME = """async () => {
  const { timeline } = page;
  let slowest = 0;
  for (let span = timeline.length; span > 1000; span /= 4) {
    const start = performance.now();
    timeline.show(0, span);
    await Promise.resolve();
    timeline.canvas.getContext("2d").getImageData(0, 0, 1, 1);
    slowest = Math.max(slowest, performance.now() - start);
  }
  return slowest;
}"""


def write_page(trace: Path, page: Path) -> tuple[float, float]:
    """Gives the command's CPU seconds and peak MiB."""
    command = [str(BUILD / "bin/wavetap"), "report", str(trace), "--html", str(page)]
    _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("the report failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def open_page(browser: Browser, page: Path) -> tuple[float, float]:
    tab = browser.new_page(viewport={"width": 1600, "height": 1000}, offline=True)
    tab.goto(page.as_uri())
    times = tab.evaluate(AT_FIRST_FRAME), tab.evaluate(SLOWEST_FRAME)
    tab.close()
    return times


def main() -> None:
    print("   kernels  write CPU s  peak MiB  page MB  open ms  frame ms")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for count in [int(word) for word in sys.argv[1:]] or [1, 400_000, 10_000_000]:
            trace, page = Path(folder, f"{count}.wavetap"), Path(folder, f"{count}.html")
            subprocess.run([str(BUILD / "bench/read_speed"), "--write", str(trace), str(count)], check=True)
            seconds, peak = write_page(trace, page)
            opening, frame = map(min, zip(*(open_page(browser, page) for _ in range(ROUNDS)), strict=True))
            size = page.stat().st_size / 1e6
            print(f"{count:10}  {seconds:11.2f}  {peak:8.0f}  {size:7.2f}  {opening:7.0f}  {frame:8.1f}")


if __name__ == "__main__":
    main()
