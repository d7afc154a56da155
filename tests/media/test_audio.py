import io
import re
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
from media.made import chunk, film, picture, pitch, recording, tone, wav

from omni_core.contracts import Audio
from omni_core.errors import InvalidInput, TooLarge, UnreadableMedia
from omni_core.media import AudioFile, decode_audio, encode_audio, from_pcm16, to_pcm16

PCM = to_pcm16(tone())
FRAGMENTED = {"movflags": "empty_moov+default_base_moof", "frag_duration": "200000"}


def by_whole_numbers(path):
    """Reads the widths that libsndfile does not, with nothing but Python's integers."""
    channels, bits = map(int, re.search(r"(\d)ch-5S-(\d+)bit", path.name).groups())
    width, data = -(-bits // 8), path.read_bytes()[44:]
    starts = range(0, 5 * channels * width, width)
    values = [int.from_bytes(data[at : at + width], "little", signed=True) for at in starts]
    return np.reshape([value / 2 ** (8 * width - 1) for value in values], (5, channels)), 8000


def test_every_sample_file_agrees_with_another_reader(shared):
    paths = [p for p in (shared / "audio/formats").iterdir() if p.suffix not in (".tsv", ".webm")]
    assert len(paths) > 20
    for path in paths:
        wide = re.search(r"5S-(36|45|53|64)bit", path.name)
        expected, rate = by_whole_numbers(path) if wide else soundfile.read(path, always_2d=True)
        expected = expected.mean(axis=1)
        if path.suffix == ".opus":  # libsndfile decodes straight to 8 kHz, through other filters
            samples = decode_audio(path, rate).samples
            assert len(samples) == len(expected)
            match = np.correlate(samples, expected, "same").max() / (expected @ expected)
            assert match == pytest.approx(1, abs=0.1), path.name
        else:
            audio = decode_audio(path, None)
            assert audio.rate == rate
            np.testing.assert_allclose(audio.samples, expected, atol=1e-5, err_msg=path.name)


def test_a_browser_recording_with_no_length_in_its_header(shared):
    with AudioFile(shared / "audio/formats/chrome57.webm") as file:
        samples = np.concatenate(list(file.blocks()))
        assert file.seconds is None
    assert len(samples) / 16_000 == pytest.approx(7.32, abs=0.01)
    assert samples.std() > 0


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64", "AIFF", "CAF", "AU", "W64", "NIST"])
def test_uncompressed_files_match_libsndfile_in_every_width_and_byte_order(format):
    stereo = np.stack([tone(440, 0.1), tone(700, 0.1)], axis=1)
    for subtype in ("PCM_U8", "PCM_S8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ALAW"):
        for endian in ("FILE", "BIG"):
            if not soundfile.check_format(format, subtype, endian):
                continue
            soundfile.write(file := io.BytesIO(), stereo, 16_000, subtype, endian, format)
            expected = soundfile.read(io.BytesIO(file.getvalue()))[0].mean(axis=1)
            samples = decode_audio(file.getvalue()).samples
            np.testing.assert_allclose(samples, expected, atol=1e-6, err_msg=f"{subtype} {endian}")


@pytest.mark.parametrize(
    ("container", "codec", "how"),
    [
        ("webm", "libopus", {"live": True}),
        ("mp4", "aac", {"live": True, "options": FRAGMENTED}),
        ("mp4", "aac", {"layout": "7.1"}),
        ("ipod", "alac", {"layout": "stereo"}),
        ("mov", "pcm_s16le", {}),
        ("ogg", "libopus", {"layout": "stereo"}),
        ("mp3", "libmp3lame", {"live": True}),
        ("adts", "aac", {}),
        ("flac", "flac", {"live": True}),
        ("wav", "adpcm_ms", {}),
        ("mpegts", "mp2", {}),
        ("ac3", "ac3", {}),
    ],
)
def test_a_file_is_decoded_by_its_content_whatever_its_name(tmp_path, container, codec, how):
    path = tmp_path / "recording.wav"
    path.write_bytes(recording(container, codec, tone(440, 1, 48_000), **how))
    audio = decode_audio(path)
    assert 1 <= audio.seconds < 1.06
    assert pitch(audio) == pytest.approx(440, abs=1)
    assert 0.25 < audio.samples.std() < 0.4


@pytest.mark.parametrize(
    "data",
    [
        wav(PCM, size=0xFFFFFFFF),
        wav(PCM, size=0x7FFFFFFF),
        wav(PCM, size=0),
        wav(PCM, before=chunk(b"LIST", b"odd"), after=chunk(b"id3 ", b"\x7f" * 200)),
    ],
    ids=["streamed", "oversize", "unfinished", "tagged"],
)
def test_a_wav_gives_its_samples_and_nothing_else(data):
    np.testing.assert_array_equal(decode_audio(data).samples, from_pcm16(PCM))


@pytest.mark.parametrize("format", ["wav", "mp3", "opus", "aac", "flac"])
def test_a_recording_that_breaks_off_gives_what_there_is(format):
    data = encode_audio(Audio(tone(440, 4), 16_000), format)
    audio = decode_audio(data[: len(data) // 2 + 1])
    assert 1.5 < audio.seconds < 2.3
    assert pitch(audio) == pytest.approx(440, abs=1)


def test_files_joined_end_to_end_may_change_rate():
    clips = [encode_audio(Audio(tone(440, 1, rate), rate), "mp3") for rate in (16_000, 44_100)]
    audio = decode_audio(b"".join(clips))
    assert audio.seconds == pytest.approx(2, abs=0.25)
    for part in (audio.samples[:12_000], audio.samples[-12_000:]):
        assert pitch(Audio(part, 16_000)) == pytest.approx(440, abs=2)


def test_floating_point_samples_past_full_scale_are_clipped():
    data = wav(struct.pack("<3f", 3, -3, 0.5), coding=3, bits=32)
    assert decode_audio(data).samples.tolist() == [1, -1, 0.5]


def scrambled():
    data = bytearray(recording("mp4", "aac", tone(440, 3, 48_000)))
    start, end = data.index(b"mdat") + 2000, data.index(b"moov") - 4
    data[start:end] = np.random.default_rng(0).bytes(end - start)
    return bytes(data)


@pytest.mark.parametrize(
    ("cause", "make"),
    [
        ("empty", lambda: b""),
        ("no sound", lambda: wav(b"")),
        ("no sound", lambda: wav(b"", after=chunk(b"LIST", b"\x7f" * 64))),
        ("cut short", lambda: wav(PCM)[:30]),
        ("cut short", lambda: recording("mp4", "aac", tone())[:600]),
        ("0 Hz", lambda: wav(PCM, rate=0)),
        ("1 Hz", lambda: wav(PCM, rate=1)),
        ("4,000,000,000 Hz", lambda: wav(PCM, rate=4_000_000_000)),
        ("0 channels", lambda: wav(PCM, channels=0)),
        ("1000 channels", lambda: wav(PCM, channels=1000)),
        ("NaN", lambda: wav(struct.pack("<2f", 0, np.nan), coding=3, bits=32)),
        ("infinite", lambda: wav(struct.pack("<2d", 0, np.inf), coding=3, bits=64)),
        ("codec", lambda: wav(PCM, coding=0x7777)),
        ("aac audio is damaged", scrambled),
        ("no audio track", lambda: film("mp4", "libx264", 3)),
        (r"image \(PNG\)", lambda: picture("PNG")),
        ("no known media format", lambda: b"<html>Not found</html>"),
        ("no known media format", lambda: PCM),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(cause, make):
    with pytest.raises(UnreadableMedia, match=cause):
        decode_audio(make())


def test_a_path_that_is_no_file_is_named(tmp_path):
    with pytest.raises(InvalidInput, match=r"gone\.wav: No such file"):
        decode_audio(tmp_path / "gone.wav")
    with pytest.raises(InvalidInput, match="folder"):
        decode_audio(tmp_path)


@pytest.mark.parametrize("format", ["wav", "mp3", "opus", "flac"])
def test_the_length_limit_is_exact(format):
    data = encode_audio(Audio(tone(440, 2), 16_000), format)
    assert decode_audio(data, max_seconds=2).seconds == 2
    with pytest.raises(TooLarge, match=r"1\.9 seconds"):
        decode_audio(data, max_seconds=1.9)


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_a_long_recording_is_read_in_flat_memory(tmp_path, format):
    path = tmp_path / f"long.{format}"
    soundfile.write(path, np.tile(tone(440, 1, 8000), 600), 8000)
    with AudioFile(path) as file:
        next(file.blocks())  # so that imports are not counted
        tracemalloc.start()
        count = sum(map(len, file.blocks()))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert (file.seconds, count) == (600, 600 * 16_000)
    assert peak < 4e6  # the whole would take 38 MB


def test_real_time_and_plain_wav_load_neither_ffmpeg_nor_pillow():
    script = """
import sys, numpy
from omni_core.contracts import Audio
from omni_core.media import *
samples = Resampler(48000, 16000)(numpy.zeros(960, "f4"))
decode(encode_audio(Audio(samples, 16000), "wav"))
assert not {"av", "PIL"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
