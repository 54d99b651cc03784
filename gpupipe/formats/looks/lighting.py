"""Exposing a file's lights.

Files are lit for programs that have an exposure control and bounced light. Blender's default lamp
is 54,000 candela, which turns a picture white, and whatever no lamp faces would be black.
"""

from copy import copy
from dataclasses import replace

from gpupipe.formats.looks.metering import MeterReading, meter
from gpupipe.scene.animation import Clip, Track
from gpupipe.scene.graph import Scene
from gpupipe.scene.lights import BouncedLight, Light
from gpupipe.scene.node import Node

LIGHTS = ("auto", "file", "none")

# Brightness is what a white matt surface shows: 1 is full white.
_DIM, _TARGET, _GLARING = 0.4, 0.8, 1.2
_BOUNCED = 0.3
_INTENSITY = "light.intensity"


def adjust_lights(scene: Scene) -> None:
    """Scale all lights by one factor if they are too dim or bright, and add a dim studio."""
    lamps = {node: node.light for node in scene.nodes if node.light is not None}
    if not lamps:
        return
    _turn_up_fully(scene, lamps)
    reading = meter(scene, list(lamps))
    if reading is None:  # They reach nothing, so the renderer's own lights take over.
        for node in lamps:
            scene.remove(node)
        return
    factor = _factor(reading)
    for node, light in lamps.items():
        node.light = replace(light, intensity=min(light.intensity * factor, 1e30))
    for number, clip in enumerate(scene.animations):
        if any(track.path == _INTENSITY for track in clip.tracks):
            scene.animations[number] = Clip([_scaled(t, factor) for t in clip.tracks], clip.name)
    scene.add(BouncedLight(intensity=_BOUNCED), name="bounced light")


def _factor(reading: MeterReading) -> float:
    if reading.overall > _GLARING:
        return _TARGET / reading.overall
    # A scene is dim only if all of it is: one well-lit object in a dark hall is meant that way.
    brightest = max(reading)
    return _TARGET / brightest if brightest < _DIM else 1


def _turn_up_fully(scene: Scene, lamps: dict[Node, Light]) -> None:
    """A lamp that an animation switches on is metered at its brightest."""
    for track in (track for clip in scene.animations for track in clip.tracks):
        if track.path == _INTENSITY:
            peak = track.values[:, track.values.shape[1] // 2].max()
            if peak > track.target.light.intensity:
                track.target.light = replace(lamps[track.target], intensity=min(peak, 1e30))


def _scaled(track: Track, factor: float) -> Track:
    if track.path == _INTENSITY:
        track = copy(track)
        track.values = track.values * factor
    return track
