"""The HTTP API against its peers, in one run and on the bench profile's weights.

    api.py --llama-server PROGRAM --librispeech FOLDER --peer-python PYTHON [--json OUT]

  overhead       a whole request, client included, when the model takes no time
  tokens         against llama-server: one client, four at once, and a cached one-token reply
  transcription  ten minutes of LibriSpeech, against faster-whisper's defaults

The one-token request is repeated, so it times what a server redoes for a prompt that it has cached.
A comparison is left out if its arguments are.
"""

import argparse
import csv
import http.client
import itertools
import json
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import harness
import httpx
import jiwer
import numpy as np
import soundfile
from voice_probe import words

from omni_core.media import decode_audio

HERE = Path(__file__).parent
COMPLETIONS = "/v1/chat/completions"
SUBJECTS = ("a lighthouse", "a glacier", "a violin", "an orchard")

FASTER_WHISPER = """
import json, sys, time
from faster_whisper import WhisperModel
model = WhisperModel(sys.argv[1], device="cpu", compute_type="int8")
list(model.transcribe(sys.argv[3])[0])
began = time.perf_counter()
text = " ".join(segment.text for segment in model.transcribe(sys.argv[2])[0])
print(json.dumps([time.perf_counter() - began, text]))
"""


def chat(text, **more):
    messages = [
        {"role": "system", "content": "You are a writer."},
        {"role": "user", "content": text},
    ]
    return {"model": "bench", "messages": messages, "temperature": 0, **more}


def round_trips(url, token, path, body, count):
    """Milliseconds a request, on one connection, once warm."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    data, times = json.dumps(body).encode(), []
    with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
        for _ in range(count + count // 5):
            began = time.perf_counter()
            connection.request("POST", path, data, headers)
            reply = connection.getresponse()
            content = reply.read()
            times.append((time.perf_counter() - began) * 1000)
            if reply.status != 200:
                sys.exit(f"{url}{path} answered {reply.status}: {content}")
            if reply.will_close or reply.getheader("Keep-Alive"):
                connection.close()  # llama-server drops a connection after a few requests
    p50, p99 = np.percentile(times[-count:], [50, 99]).tolist()
    return {"p50_ms": round(p50, 2), "p99_ms": round(p99, 2)}


def overhead():
    port, token = harness.free_port(), secrets.token_hex(16)
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, HERE / "api_instant.py", port]
    with harness.serving(command, f"{url}/healthz", {"OMNI_TOKEN": token}):
        return {
            f"{path}{' streamed' * stream}": round_trips(
                url, token, path, chat("Hi.", stream=stream), 500
            )
            for path in (COMPLETIONS, "/api/chat")
            for stream in (False, True)
        }


def story(client, subject, tokens):
    """When the first and last text came, and how many tokens the server says that it wrote."""
    options = {"max_tokens": tokens, "stream": True, "stream_options": {"include_usage": True}}
    body, times, written = chat(f"Write a long story about {subject}.", **options), [], 0
    with client.stream("POST", COMPLETIONS, json=body) as reply:
        for line in reply.raise_for_status().iter_lines():
            if line.startswith("data: {"):
                chunk = json.loads(line.removeprefix("data: "))
                if any(choice["delta"].get("content") for choice in chunk["choices"]):
                    times.append(time.perf_counter())
                written = (chunk.get("usage") or {}).get("completion_tokens", written)
    return times[0], times[-1], written


def token_rate(client, clients, tokens):
    with ThreadPoolExecutor(clients) as pool:
        stories = pool.map(lambda subject: story(client, subject, tokens), SUBJECTS[:clients])
        firsts, lasts, written = zip(*stories, strict=True)
    return (sum(written) - clients) / (max(lasts) - min(firsts))


def client_of(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False)


def tokens(omni, program, gguf, count, rounds):
    result = {}
    with (
        harness.llama_server(program, gguf, slots=len(SUBJECTS)) as peer,
        client_of(omni.url, omni.token) as ours,
        client_of(peer.url, "none") as theirs,
    ):
        for clients in (1, len(SUBJECTS)):
            for client in (ours, theirs):
                token_rate(client, clients, 2)  # caches the prompts
            rates = [[token_rate(c, clients, count) for c in (ours, theirs)] for _ in range(rounds)]
            mine, other = map(statistics.median, zip(*rates, strict=True))
            result[f"{clients} at once"] = {
                "omni_per_s": round(mine, 2),
                "llama_server_per_s": round(other, 2),
                "ratio": round(mine / other, 3),
            }
        for name, url, token in (
            ("omni", omni.url, omni.token),
            ("llama-server", peer.url, "none"),
        ):
            body = chat("Hi.", max_tokens=1)
            result[f"one token, {name}"] = round_trips(url, token, COMPLETIONS, body, 15)
    return result


def recording(folder, minutes, file):
    """Join the folder's clips, again if need be, and give what is said in them."""
    with (folder / "MANIFEST.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    parts, said = [], []
    for row in itertools.cycle(rows):
        parts.append(decode_audio(folder / row["file"]).samples)
        said.append(row["transcript"])
        if sum(map(len, parts)) >= minutes * 60 * 16000:
            break
    soundfile.write(file, np.concatenate(parts), 16000)
    return " ".join(said)


def transcription(omni, python, whisper, folder, minutes):
    with tempfile.TemporaryDirectory() as scratch, client_of(omni.url, omni.token) as client:
        long, short = Path(scratch, "long.wav"), Path(scratch, "short.wav")
        said = recording(folder, minutes, long)
        recording(folder, 0, short)
        for file in (short, long):
            began = time.perf_counter()
            reply = client.post("/v1/audio/transcriptions", files={"file": file.read_bytes()})
            ours = time.perf_counter() - began, reply.raise_for_status().json()["text"]
        theirs = json.loads(
            subprocess.check_output([python, "-c", FASTER_WHISPER, whisper, long, short])
        )
        audio_s = soundfile.info(long).duration
    return {
        name: {
            "audio_s": round(audio_s),
            "took_s": round(seconds, 1),
            "wer": round(jiwer.wer(words(said), words(text)), 4),
        }
        for name, (seconds, text) in (("omni", ours), ("faster-whisper", theirs))
    }


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--llama-server", type=Path)
    parser.add_argument("--librispeech", type=Path, help="a folder with a MANIFEST.tsv")
    parser.add_argument("--peer-python", type=Path, help="one that has faster-whisper")
    parser.add_argument("--tokens", type=int, default=48, help="in each reply")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--json", type=Path)
    args = parser.parse_args()
    if bool(args.librispeech) != bool(args.peer_python):
        parser.error("--librispeech and --peer-python go together")
    results = {}

    def report(name, figures):
        results[name] = figures
        print(
            name,
            *(f"  {label:32}{value}" for label, value in figures.items()),
            sep="\n",
            flush=True,
        )

    report("machine", {"processor": harness.processor()})
    report("overhead", overhead())
    if args.llama_server or args.librispeech:
        weights = harness.bench_weights()
        with harness.omni_server() as omni:
            if args.llama_server:
                report(
                    "tokens",
                    tokens(omni, args.llama_server, weights.gguf, args.tokens, args.rounds),
                )
            if args.librispeech:
                peer = args.peer_python, weights.whisper
                report("transcription", transcription(omni, *peer, args.librispeech, args.minutes))
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
