"""Carrying one sound track into another container."""

import av
from av.container import OutputContainer

from .reading import Packet

_RATE = 48_000
_BITS_PER_CHANNEL = 96_000
_COPIED = {
    "mp4": {"aac", "ac3", "alac", "eac3", "flac", "mp3", "opus"},
    "mov": {"aac", "ac3", "alac", "eac3", "mp3", "pcm_s16be", "pcm_s16le", "pcm_s24le"},
    "matroska": {"aac", "ac3", "eac3", "flac", "mp2", "mp3", "opus", "pcm_s16le", "vorbis"},
    "webm": {"opus", "vorbis"},
}


class SoundTrack:
    """Copies packets where players expect their codec in the container, or else re-encodes."""

    def __init__(self, output: OutputContainer, source: av.AudioStream, codec: str) -> None:
        self._output = output
        self._source = source
        self._copying = source.codec_context.codec.canonical_name in _COPIED[output.format.name]
        self._last_stamp: int | None = None
        self._resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
        if self._copying:
            self._stream = output.add_stream_from_template(source)
        else:
            layout = "mono" if source.codec_context.channels == 1 else "stereo"
            stream = output.add_stream(codec, _RATE, layout=layout)
            assert isinstance(stream, av.AudioStream)
            stream.codec_context.bit_rate = _BITS_PER_CHANNEL * stream.codec_context.channels
            self._stream = stream
        self._stream.disposition = source.disposition
        if source.language:
            self._stream.metadata["language"] = source.language

    def add(self, packet: Packet) -> None:
        if self._copying:
            packet.stream = self._stream
            self._mux([packet])
            return
        try:
            frames = self._source.codec_context.decode(packet)
        except av.FFmpegError:
            return  # A damaged packet is a moment's silence, as it is in a player.
        for frame in frames:
            # A broadcast switches between stereo and surround, and a resampler takes one kind.
            kind = frame.format.name, frame.layout.name, frame.sample_rate
            if kind not in self._resamplers:
                encoder = self._stream.codec_context
                self._resamplers[kind] = av.AudioResampler(encoder.format, encoder.layout, _RATE)
            for resampled in self._resamplers[kind].resample(frame):
                self._mux(self._stream.encode(resampled))

    def finish(self) -> None:
        if not self._copying:
            self._mux(self._stream.encode(None))

    def _mux(self, packets: list[Packet]) -> None:
        for packet in packets:
            # Muxers refuse a clock that repeats or steps back, which recorders' clocks do.
            if self._last_stamp is not None and packet.pts <= self._last_stamp:
                packet.pts = self._last_stamp + 1
            packet.dts = self._last_stamp = packet.pts
            self._output.mux(packet)
