"""Pictures of a scene, with a depth buffer that also says how much of each tower shows."""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from PIL import Image, ImageDraw

from obsr_core.crossview.poses import Pose
from obsr_core.crossview.scenes import COLOURS, Scene

WIDTH, HEIGHT = 512, 384
_NEAR_M = 0.3
_SUN = np.array([0.5, -0.7, 0.5])
_SKY, _GROUND, _PAVING = (214, 230, 244), (206, 204, 196), (190, 188, 181)
_WALLS = ((222, 210, 188), (198, 190, 182), (214, 196, 180), (188, 194, 198))


@dataclass(frozen=True)
class Picture:
    """For each tower's colour: the pixels that show it, and those that would if nothing stood before it."""

    pose: Pose
    png: bytes
    shown: dict[str, int]
    unhidden: dict[str, int]

    def shows(self, colour: str) -> bool:
        """Plainly: large enough, and mostly in the open."""
        return self.shown[colour] >= max(120, 0.7 * self.unhidden[colour])


def _faces(outline: shapely.Polygon, height_m: float, eye: np.ndarray) -> Iterator[tuple[list[np.ndarray], np.ndarray]]:
    """The rings and normal of each face of a prism that is turned to the eye."""
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.orient_polygons(outline))]
    if eye[2] > height_m:
        yield [np.column_stack([ring, np.full(len(ring), height_m)]) for ring in rings], np.array([0, 0, 1.0])
    for start, end in (edge for ring in rings for edge in pairwise(ring)):
        normal = np.array([end[1] - start[1], start[0] - end[0], 0])
        if normal[:2] @ (eye[:2] - start) > 0:
            yield (
                [np.array([[*start, 0], [*end, 0], [*end, height_m], [*start, height_m]])],
                normal / np.linalg.norm(normal),
            )


def _before_the_lens(corners: np.ndarray) -> np.ndarray:
    depth = -corners[:, 2] - _NEAR_M
    if (depth >= 0).all() or (depth < 0).all():
        return corners[depth >= 0]
    kept = []
    for here, there in pairwise([*range(len(corners)), 0]):
        kept += [corners[here]] * bool(depth[here] >= 0)
        if (depth[here] >= 0) != (depth[there] >= 0):
            kept.append(corners[here] + (corners[there] - corners[here]) * depth[here] / (depth[here] - depth[there]))
    return np.array(kept)


class _Canvas:
    def __init__(self, pose: Pose) -> None:
        self._pose, self._focal_px = pose, WIDTH / 2 / np.tan(pose.fov_rad / 2)
        x, y = np.meshgrid(np.arange(WIDTH) - WIDTH / 2 + 0.5, HEIGHT / 2 - 0.5 - np.arange(HEIGHT))
        self.rays = np.dstack([x, y, np.full(x.shape, -self._focal_px)]) @ pose.rotation.T / self._focal_px
        self.depth, self.owner = np.full(x.shape, np.inf), np.full(x.shape, -1)
        self.normal = np.zeros((*x.shape, 3))

    def paint(self, outline: shapely.Polygon, height_m: float, owner: int) -> int:
        """Returns the pixels that the prism covers, whether or not something is nearer."""
        covered = np.zeros(self.depth.shape, bool)
        for rings, normal in _faces(outline, height_m, self._pose.position):
            seen = [_before_the_lens(self._pose.in_camera(ring)) for ring in rings]
            flat = [
                ring[:, :2] / ring[:, 2:] * (-self._focal_px, self._focal_px) + (WIDTH / 2, HEIGHT / 2)
                for ring in seen
                if len(ring) > 2
            ]
            if not flat:
                continue
            (left, top), (right, bottom) = np.clip(
                [flat[0].min(axis=0), flat[0].max(axis=0) + 1], 0, (WIDTH, HEIGHT)
            ).astype(int)
            if left == right or top == bottom:
                continue
            stencil = Image.new("1", (right - left, bottom - top))
            for place, ring in enumerate(flat):
                ImageDraw.Draw(stencil).polygon((ring - (left, top)).ravel().tolist(), int(place == 0))
            box = np.s_[top:bottom, left:right]
            depth = (rings[0][0] - self._pose.position) @ normal / np.minimum(self.rays[box] @ normal, -1e-9)
            covered[box] |= (inside := np.asarray(stencil))
            nearer = inside & (depth < self.depth[box])
            self.depth[box][nearer], self.owner[box][nearer], self.normal[box][nearer] = depth[nearer], owner, normal
        return int(covered.sum())


def _colours(canvas: _Canvas, pose: Pose, scene: Scene) -> np.ndarray:
    """Paving and windows give a sense of distance."""
    falling = canvas.rays[..., 2] < -1e-3
    depth = np.where(canvas.owner >= 0, canvas.depth, pose.position[2] / -np.minimum(canvas.rays[..., 2], -1e-3))
    x, y, z = np.moveaxis(pose.position + canvas.rays * depth[..., None], 2, 0)
    image = np.where(((x // 5 + y // 5) % 2 * (np.hypot(x, y) < 120))[..., None], _PAVING, _GROUND)
    image[~falling] = _SKY
    bases = np.array([*(COLOURS[tower.colour] for tower in scene.towers), *(_WALLS * len(scene.buildings))])
    is_building, is_roof = canvas.owner >= len(scene.towers), canvas.normal[..., 2] > 0.5
    along = x * canvas.normal[..., 1] - y * canvas.normal[..., 0]
    windows = is_building & ~is_roof & (abs(z % 3.2 - 1.8) < 0.7) & (along % 3.5 < 1.5) & (pose.position[2] < 10)
    light = (0.84 + 0.16 * (canvas.normal @ _SUN).round(1)) * np.where(windows | (is_building & is_roof), 0.68, 1)
    image = np.where((canvas.owner >= 0)[..., None], bases[canvas.owner] * light[..., None], image)
    edges = (np.diff(canvas.owner, axis=0, prepend=canvas.owner[:1]) != 0) | (
        np.diff(canvas.owner, prepend=canvas.owner[:, :1]) != 0
    )
    return np.where(edges[..., None], 80, image).astype(np.uint8)


def render(scene: Scene, pose: Pose) -> Picture:
    canvas, towers = _Canvas(pose), scene.towers
    unhidden = {
        tower.colour: canvas.paint(tower.footprint, tower.height_m, place) for place, tower in enumerate(towers)
    }
    for place, (outline, height_m) in enumerate(zip(scene.buildings, scene.heights_m, strict=True), len(towers)):
        canvas.paint(outline, height_m, place)
    image = Image.fromarray(_colours(canvas, pose, scene)).quantize(
        256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE
    )
    image.save(file := io.BytesIO(), "PNG", optimize=True)
    shown = {tower.colour: int((canvas.owner == place).sum()) for place, tower in enumerate(towers)}
    return Picture(pose, file.getvalue(), shown, unhidden)
