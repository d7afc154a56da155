"""A private PulseAudio server with a virtual microphone and loudspeaker."""

import os
import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import anyio
import numpy as np

from omni_core.contracts import Audio, Phrase
from omni_core.media import resample

RATE = 16_000  # of what is spoken into it and recorded from it
PROGRAMS = ("pulseaudio", "pactl", "pacat")


class Pulse:
    """`with Pulse() as pulse:`. Only a process that has `pulse.env` can reach the server."""

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="pulse"))  # a socket's path must be short
        self.alsa_config = self._folder / "alsa.conf"
        self.alsa_config.write_text("pcm.default { type pulse }\npcm.pulse { type pulse }\n")
        self.env = {
            "PULSE_SERVER": f"unix:{self._folder}/socket",
            "PULSE_COOKIE": str(self._folder / "cookie"),
            "ALSA_CONFIG_PATH": str(self.alsa_config),  # hides this machine's sound cards
        }
        self.server = None
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        """Start the server, with a default loudspeaker `speaker` and microphone `mic`."""
        folder = str(self._folder)
        Path(folder, "socket").unlink(missing_ok=True)
        self._modules = {}
        self.server = subprocess.Popen(
            [
                *("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"),
                *("-L", f"module-native-protocol-unix auth-anonymous=1 socket={folder}/socket"),
            ],
            env={"PATH": os.environ["PATH"], "HOME": folder, "XDG_RUNTIME_DIR": folder},
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        deadline = time.monotonic() + 20
        while not Path(folder, "socket").exists():
            assert self.server.poll() is None and time.monotonic() < deadline, "no PulseAudio"
            time.sleep(0.02)
        self.plug_speaker("speaker")
        self.plug_microphone("mic")
        self.pactl("set-default-sink", "speaker")
        self.pactl("set-default-source", "mic")

    def stop(self):
        if self.server:
            self.server.kill()
            self.server.wait()

    def pactl(self, *args):
        command = ["pactl", *map(str, args)]
        env = os.environ | self.env | {"LC_ALL": "C"}
        return subprocess.check_output(command, env=env, text=True, timeout=20).strip()

    def plug_speaker(self, name, rate=48_000, channels=1):
        self._modules[name] = [self._null_sink(name, rate, channels)]

    def plug_microphone(self, name, rate=48_000, channels=1):
        inlet = self._null_sink(f"{name}_in", rate, channels)
        source = self.pactl(
            "load-module",
            "module-remap-source",
            f"master={name}_in.monitor source_name={name}",
            f"source_properties=device.description={name}",
        )
        self._modules[name] = [source, inlet]

    def unplug(self, name):
        for module in self._modules.pop(name):
            self.pactl("unload-module", module)

    def add_echo(self, decibels=-12):
        """Loop the loudspeaker into the microphone, until `unplug("echo")`."""
        loop = "source=speaker.monitor sink=mic_in latency_msec=20 adjust_time=0"
        self._modules["echo"] = [self.pactl("load-module", "module-loopback", loop)]
        newest = self.pactl("list", "short", "sink-inputs").splitlines()[-1].split()[0]
        self.pactl("set-sink-input-volume", newest, f"{10 ** (decibels / 20):.4f}")

    def listeners(self):
        """How many streams have the microphone `mic` open."""
        sources = [line.split() for line in self.pactl("list", "short", "sources").splitlines()]
        mic = next(fields[0] for fields in sources if fields[1] == "mic")
        streams = self.pactl("list", "short", "source-outputs").splitlines()
        return sum(line.split()[1] == mic for line in streams)

    async def speak(self, samples, microphone="mic"):
        """Say samples at `RATE` into a microphone, a column a channel. Returns at their end."""
        channels = samples.shape[1] if samples.ndim > 1 else 1
        command = self._pacat("--playback", f"{microphone}_in", 100, channels)
        data = samples.astype(np.float32).tobytes()
        await anyio.run_process(command, input=data, env=os.environ | self.env)

    @contextmanager
    def record(self, sink="speaker"):
        """Record a loudspeaker; or, as `mic_in`, what is said into a microphone."""
        command = self._pacat("--record", f"{sink}.monitor", 10)
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | self.env) as pacat:
            try:
                yield Recording(pacat.stdout)
            finally:
                pacat.kill()

    def _null_sink(self, name, rate, channels):
        return self.pactl(
            "load-module",
            "module-null-sink",
            f"sink_name={name} rate={rate} channels={channels} norewinds=1",
            f"sink_properties=device.description={name}",
        )

    def _pacat(self, direction, device, latency_ms, channels=1):
        layout = ("--raw", "--format=float32le", f"--rate={RATE}", f"--channels={channels}")
        return ["pacat", direction, *layout, f"--latency-msec={latency_ms}", "-d", device]


class Recording:
    """Audio so far, at `RATE`, and when it sounded."""

    def __init__(self, pipe):
        self._pipe = pipe.raw
        self._data = bytearray()
        self._began = float("inf")
        self._read()
        threading.Thread(target=self._read_all, daemon=True).start()

    @property
    def samples(self):
        data = bytes(self._data)
        return np.frombuffer(data, np.float32, len(data) // 4)

    def time_of(self, index):
        """When a sample sounded, by `time.monotonic`."""
        return self._began + index / RATE

    def _read(self):
        chunk = self._pipe.read(1 << 16)
        self._data += chunk
        # No audio arrives before it has sounded, so the promptest arrival dates all of it.
        self._began = min(self._began, time.monotonic() - len(self._data) / 4 / RATE)
        return chunk

    def _read_all(self):
        try:
            while self._read():
                pass
        except ValueError:  # the pipe was closed
            pass


def sounding(samples, level=0.01):
    """The samples from the first that is above `level` to the last, as a slice."""
    loud = np.flatnonzero(np.abs(samples) > level)
    return slice(loud[0], loud[-1] + 1) if len(loud) else slice(0, 0)


async def synthesize(speech, text, pitch=1.0):
    """Text in a `Speech` component's voice, at `RATE`. Another `pitch` makes it someone else's."""
    chunks = [audio async for audio in speech.synthesize(Phrase(text))]
    samples = np.concatenate([audio.samples for audio in chunks])
    return resample(Audio(samples, round(chunks[0].rate * pitch)), RATE).samples
