"""The views of one scene, under the four viewpoint dynamics."""

from __future__ import annotations

import numpy as np

from obsr_core.crossview.poses import Pose, pair_views
from obsr_core.crossview.rendering import Picture, render
from obsr_core.crossview.scenes import Scene

EYE_M, STEP_M = 1.7, 7
ORBIT_PITCH_DEG = -42


def towards(heading_deg: float) -> complex:
    """A unit step, as east + i × north."""
    return complex(np.exp(1j * np.radians(90 - heading_deg)))


class Shoot:
    """Pictures are rendered when they are first asked for."""

    def __init__(self, scene: Scene, random: np.random.Generator) -> None:
        self.scene, self.random = scene, random
        self.place = {tower.colour: tower.place for tower in scene.towers}
        # Within 15° of a compass point, so that a view's direction has a name.
        self.heading_deg = 90 * int(random.integers(4)) + random.uniform(-15, 15)
        self._pictures: dict[str, Picture] = {}

    def _take(self, pose: Pose) -> Picture:
        if pose.name not in self._pictures:
            self._pictures[pose.name] = render(self.scene, pose)
        return self._pictures[pose.name]

    def street(self, quarter: int, at: complex = 0) -> Picture:
        """From the centre, after so many quarter turns to the right."""
        heading = (self.heading_deg + 90 * quarter) % 360
        return self._take(Pose.looking(f"street {quarter % 4} {at}", (at.real, at.imag, EYE_M), heading, 8, 90))

    def drone_pose(self, eighth: int) -> Pose:
        """Facing the centre, after so many eighths of a clockwise circle."""
        heading = (self.heading_deg + 45 * eighth) % 360
        at = -88 * towards(heading)
        return Pose.looking(f"drone {eighth % 8}", (at.real, at.imag, 84), heading, ORBIT_PITCH_DEG, 56)

    def drone(self, eighth: int) -> Picture:
        return self._take(self.drone_pose(eighth))

    def overhead(self) -> Picture:
        """North is up, and the centre is in the middle."""
        return self._take(Pose.looking("overhead", (0, 0, 390), 0, -90, 21))

    def drone_paired_with(self, street: Picture) -> Picture | None:
        poses = {pose.name: pose for pose in map(self.drone_pose, range(8))}
        pairs = pair_views([street.pose], list(poses.values()))
        return self._take(poses[pairs[0].aerial]) if pairs else None

    def shown_in(self, *pictures: Picture) -> list[str]:
        """The towers that every one of the pictures shows plainly, in a random order."""
        return [c for c in self.random.permutation(list(self.place)).tolist() if all(p.shows(c) for p in pictures)]

    def bearing_deg(self, colour: str, heading_deg: float, start: complex = 0) -> float:
        """How far to the right of a heading a tower lies, from −180 to 180."""
        return float(-np.angle((self.place[colour] - start) / towards(heading_deg), deg=True))

    def pick(self, count: int) -> int:
        return int(self.random.integers(count))
