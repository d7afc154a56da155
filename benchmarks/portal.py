"""Time a call in the portal beside the probe's, on the same clips and weights.

    python benchmarks/portal.py CLIPS_DIR [--limit N] [--only probe|portal]

The probe speaks straight to the socket. The portal runs in Chromium on a private PulseAudio, and is
timed from outside: from the end of speech at the microphone to the first sound at the loudspeaker.
Replies are cut to ten tokens.
"beyond omni" is a turn's latency less omni's own figure for it, so the model's speed drops out.
"""

import argparse
import asyncio
import csv
import re
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio
import harness
import numpy as np
import voice_probe

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from rigs.browser import running_chromium
from rigs.portal import button
from rigs.process import running_omni
from rigs.pulse import Pulse, sounding
from rigs.speech import hiss

from omni_core.home import Home
from omni_core.media import decode_audio

PROFILE = 'extends = "bench"\n[assistant]\nmax_tokens = 10\n[plugins.portal_web]'
RATE = 16_000
ONSET = 0.05  # of full scale, by which a clip is found in the microphone's recording


def by_probe(omni, folder, limit):
    url = f"{omni.url.replace('http', 'ws')}/v1/realtime"
    return [
        turn.latency_ms for turn in asyncio.run(voice_probe.probe(url, folder, omni.token, limit))
    ]


def by_portal(omni, folder, limit):
    with (folder / "MANIFEST.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))[:limit]
    with (
        tempfile.TemporaryDirectory() as scratch,
        Pulse() as pulse,
        running_chromium(shutil.which("chromium"), Path(scratch), pulse) as chromium,
        ThreadPoolExecutor() as elsewhere,  # Playwright has this thread's event loop
    ):
        page = chromium.open(f"{omni.url}/#token={omni.token}", reduced_motion="no-preference")
        button(page, "Start a call").click()
        page.get_by_text("Listening").wait_for()
        sizes = page.evaluate("performance.getEntries().map((entry) => entry.transferSize ?? 0)")
        print(f"{sum(sizes) / 1000:.0f} KB were transferred before the call began")
        time.sleep(2)
        latencies = []
        for row in rows:
            latencies.append(elsewhere.submit(anyio.run, take_turn, pulse, folder, row).result())
            page.get_by_text("Listening").wait_for()
            heard, reply = page.locator(".captions > p").all_inner_texts()
            print(f"{latencies[-1]:7.0f} ms  {heard!r} -> {reply[:60]!r}", flush=True)
            time.sleep(voice_probe.REPLY_OVER_S)
        return latencies


async def take_turn(pulse, folder, row):
    clip = np.pad(decode_audio(folder / row["file"]).samples, (RATE // 2, 2 * RATE))
    clip += hiss(len(clip) / RATE, voice_probe.NOISE)
    with pulse.record("mic_in") as said, pulse.record("speaker") as played:
        await pulse.speak(clip)
        with anyio.move_on_after(voice_probe.TIMEOUT_S):
            while not (first := sounding(played.samples, voice_probe.AUDIBLE)).stop:  # noqa: ASYNC110
                await anyio.sleep(0.2)
    began = said.time_of(sounding(said.samples, ONSET).start - sounding(clip, ONSET).start)
    wait_s = played.time_of(first.start) - (began + 0.5 + float(row["speech_end_s"]))
    return 1000 * (wait_s if first.stop and wait_s > 0 else voice_probe.TIMEOUT_S)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path, help="a folder with a MANIFEST.tsv")
    parser.add_argument("--limit", type=int, help="use only the first N clips")
    parser.add_argument("--only", choices=["probe", "portal"])
    args = parser.parse_args()
    print(harness.processor())
    ways = {"probe": by_probe, "portal": by_portal}
    for name in [args.only] if args.only else ways:
        with tempfile.TemporaryDirectory() as scratch:
            (home := Home.under(Path(scratch))).cache.symlink_to(Home.find().cache)
            with running_omni(home, PROFILE) as omni:
                latencies = np.array(ways[name](omni, args.clips, args.limit))
                stages = re.findall(r"answered in (\d+) ms (.*)", omni.output)
        for total, parts in stages:
            print(f"{total:>7} ms in omni {parts}")
        own = np.array([total for total, _ in stages], float)
        p50, p90 = np.percentile(latencies, [50, 90])
        beyond = np.median(latencies - own) if len(own) == len(latencies) else np.nan
        print(f"{name}: median {p50:.0f} ms, 90th {p90:.0f} ms, beyond omni {beyond:.0f} ms\n")


if __name__ == "__main__":
    main()
