"""Camera poses, and the pairing of aerial with street views. Worlds are in metres, with Z up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from obsr_core.crossview.records import read_document
from obsr_core.errors import ObsrError

# Points on the ground before a street camera, at which overlap is tested.
_AHEAD_M, _ACROSS = np.meshgrid([5, 10, 20, 30, 40], np.linspace(-0.9, 0.9, 5))
_STRAIGHT_DOWN = 0.97


@dataclass(frozen=True)
class Pose:
    """`rotation` turns the camera's axes into the world's. The camera looks along its −Z, with Y up."""

    name: str
    position: np.ndarray
    rotation: np.ndarray
    fov_rad: float
    aspect: float = 4 / 3

    @classmethod
    def looking(
        cls, name: str, position: Sequence[float], heading_deg: float, pitch_deg: float, fov_deg: float
    ) -> Pose:
        """The heading is clockwise from north, which is +Y. A negative pitch looks down."""
        heading, pitch = np.radians([heading_deg, pitch_deg])
        ahead = np.array([np.sin(heading) * np.cos(pitch), np.cos(heading) * np.cos(pitch), np.sin(pitch)])
        right = np.array([np.cos(heading), -np.sin(heading), 0])
        rotation = np.column_stack([right, np.cross(right, ahead), -ahead])
        return cls(name, np.array(position, float), rotation, np.radians(fov_deg))

    @property
    def ahead(self) -> np.ndarray:
        return -self.rotation[:, 2]

    @property
    def heading_deg(self) -> float:
        """Taken from its right-hand side, which stays level even when it looks straight down."""
        return float(np.degrees(np.arctan2(-self.rotation[1, 0], self.rotation[0, 0])) % 360)

    def in_camera(self, points: np.ndarray) -> np.ndarray:
        return (points - self.position) @ self.rotation

    def frames(self, points: np.ndarray) -> np.ndarray:
        """Which points lie within its picture, hidden or not."""
        x, y, z = self.in_camera(points).T
        reach = -z * np.tan(self.fov_rad / 2)
        return (np.abs(x) < reach) & (np.abs(y) < reach / self.aspect)


def read_matrixcity(path: Path) -> list[Pose]:
    """A raw file has metres and a rotation a hundredth of its size. A split file has units of 100 m."""
    document, poses = read_document(path), []
    try:
        for frame in document["frames"]:
            raw = "rot_mat" in frame
            matrix = np.array(frame["rot_mat" if raw else "transform_matrix"], float)[:3]
            rotation, position = matrix[:, :3] * (100 if raw else 1), matrix[:, 3] * (1 if raw else 100)
            fov = float(frame.get("camera_angle_x") or document["camera_angle_x"])
            if not (
                np.allclose(rotation.T @ rotation, np.eye(3), atol=0.02)
                and np.isfinite(position).all()
                and 0 < fov < np.pi
            ):
                raise ValueError("a matrix is no pose, or camera_angle_x is not in radians")
            aspect = float(document.get("w", 16)) / float(document.get("h", 9))
            poses.append(Pose(str(frame["frame_index" if raw else "file_path"]), position, rotation, fov, aspect))
    except (LookupError, TypeError, ValueError, ZeroDivisionError) as error:
        raise ObsrError(
            f"{path.name} is not a MatrixCity pose file ({error}). It needs camera_angle_x, and frames with a 4×4 "
            "rot_mat or transform_matrix."
        ) from error
    return poses


@dataclass(frozen=True)
class PairLimits:
    """The paper names these criteria. The values are ours."""

    distance_m: float = 150
    lowest_m: float = 20
    highest_m: float = 400
    turn_deg: float = 45
    overlap: float = 0.6


@dataclass(frozen=True)
class Pair:
    street: str
    aerial: str
    distance_m: float
    height_m: float
    turn_deg: float
    overlap: float


def _measure(street: Pose, aerial: Pose) -> Pair:
    offset, heading = aerial.position - street.position, np.radians(street.heading_deg)
    across = _ACROSS * _AHEAD_M * np.tan(street.fov_rad / 2)
    ground = np.outer(_AHEAD_M, [np.sin(heading), np.cos(heading), 0]) + np.outer(
        across, [np.cos(heading), -np.sin(heading), 0]
    )
    # A view straight down has no heading to disagree with.
    turn = 0 if aerial.ahead[2] < -_STRAIGHT_DOWN else abs((aerial.heading_deg - street.heading_deg + 180) % 360 - 180)
    overlap = aerial.frames(street.position + ground).mean()
    return Pair(street.name, aerial.name, *map(float, (np.hypot(*offset[:2]), offset[2], turn, overlap)))


def pair_views(streets: Sequence[Pose], aerials: Sequence[Pose], limits: PairLimits | None = None) -> list[Pair]:
    """For each street view, the aerial view within the limits that shows most of its ground, and then the nearest."""
    limits, pairs = limits or PairLimits(), []
    tree = KDTree(np.reshape([aerial.position[:2] for aerial in aerials], (-1, 2)))
    for street in streets:
        near = (
            _measure(street, aerials[row])
            for row in sorted(tree.query_ball_point(street.position[:2], limits.distance_m))
        )
        fitting = [
            pair
            for pair in near
            if limits.lowest_m <= pair.height_m <= limits.highest_m
            and pair.turn_deg <= limits.turn_deg
            and pair.overlap >= limits.overlap
        ]
        if fitting:
            pairs.append(max(fitting, key=lambda pair: (pair.overlap, -pair.distance_m)))
    return pairs
