"""How long computer use takes to look and to act, in a real GNOME Shell with no display.

    python benchmarks/desktop.py [--runs 30]

Each figure is a whole call through the gate. It needs the root that `.ci/gnome-root` builds.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import anyio
from harness import processor

from omni_core.home import Home

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from rigs.computer import GnomeOnX11, computer_use
from rigs.gnome import Gnome

GOAL_S = 0.5  # for a snapshot


async def timed(label, computer, runs, action, **arguments):
    """Returns the slowest."""
    seconds = []
    for _ in range(runs):
        began = time.perf_counter()
        result = await computer.do(action, **arguments)
        seconds.append(time.perf_counter() - began)
    listed = len(result.get("elements", result.get("pixels"))) + result.get("more_elements", 0)
    median, slowest = statistics.median(seconds), max(seconds)
    print(f"  {label:28} median {median:.3f} s, slowest {slowest:.3f} s, {listed} listed")
    return slowest


async def measure(gnome, home, runs):
    tables = {"plugins": {"tools_desktop": {}, "ocr_rapid": {}}}
    async with computer_use(home, gnome, tables=tables) as computer:
        await computer.take()
        await computer.leave_overview()
        slowest = []
        for window, program in (("Text Editor", "gnome-text-editor"), ("Calc", "gnome-calculator")):
            async with computer.showing(window, program):
                slowest.append(await timed(f"snapshot, {program}", computer, runs, "snapshot"))
                if program == "gnome-calculator":
                    await timed("click, and its evidence", computer, 5, "click", target="7")
                    await timed("read, by OCR", computer, 3, "read")
        return max(slowest)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=30)
    runs, slowest = parser.parse_args().runs, []
    print(processor())
    for name, session in (("Wayland", Gnome), ("X11", GnomeOnX11)):
        print(name)
        with tempfile.TemporaryDirectory() as folder, session() as gnome:
            home = Home(Path(folder), Path(folder), Home.find().cache)
            slowest.append(anyio.run(measure, gnome, home, runs))
    if max(slowest) >= GOAL_S:
        sys.exit(f"A snapshot took {max(slowest):.2f} s, and the goal is under {GOAL_S} s.")


if __name__ == "__main__":
    main()
