"""The generated answers, worked out again from each question's text, the scene and the images' pixels."""

import io
import json
import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from obsr_core import ObsrError
from obsr_core.crossview import generating, poses, rendering, scenes, sets
from obsr_core.crossview.poses import Pose
from obsr_core.crossview.questions import CATEGORIES, DYNAMICS
from obsr_core.crossview.tasks import TASKS

HUES = {"red": 0, "yellow": 36, "green": 99, "blue": 161, "purple": 204}
COLOUR = rf"\b(?:{'|'.join(HUES)})\b"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OBSR_HOME", str(tmp_path_factory.mktemp("generated")))
        footprints = scenes.read_footprints(Path(__file__).parents[1] / "inputs/helsinki.osm.pbf")
        return list(generating.generate(footprints, 6, seed=0))


def towers_in(view):
    """The columns of each tower's pixels."""
    hue, saturation, _ = np.moveaxis(
        np.asarray(Image.open(io.BytesIO(view.png)).convert("RGB").convert("HSV"), int), 2, 0
    )
    found = {
        name: np.nonzero((saturation > 150) & (abs((hue - h + 128) % 256 - 128) < 12))[1] for name, h in HUES.items()
    }
    return {name: columns for name, columns in found.items() if len(columns)}


def ahead_and_left(origin, facing, point):
    (x, y), (dx, dy) = facing[:2] / np.linalg.norm(facing[:2]), (point - origin)[:2]
    return x * dx + y * dy, x * dy - y * dx


def side(origin, facing, point, names):
    ahead, left = ahead_and_left(origin, facing, point)
    return names[int(np.argmax([ahead, -left, -ahead, left]))]


def worked_out(question, scene, views):
    at = {tower.colour: np.array([tower.place.real, tower.place.imag, 0]) for tower in scene.towers}
    named = [at[colour] for colour in re.findall(COLOUR, question.text)]
    offered = {option: option.split()[1] for option in question.options if option.endswith("tower")}
    eyes, looks = [v.pose.position for v in views], [-v.pose.rotation[:, 2] for v in views]

    def tower(score):
        return max(offered, key=lambda option: score(offered[option]))

    match question.task:
        case "Object direction":
            view = int(re.search(r"as in <view(\d)", question.text)[1]) - 1
            return side(eyes[view], looks[view], named[0], ["In front", "To the right", "Behind", "To the left"])
        case "Camera movement":
            return side(eyes[0], looks[0], eyes[1], ["Forward", "Right", "Backward", "Left"])
        case "Nearest object":
            return tower(lambda colour: -math.dist(at[colour], named[0]))
        case "Third person":
            ahead, left = ahead_and_left(named[0], named[1] - named[0], named[2])
            return f"{'Ahead' if ahead > 0 else 'Behind'}, on the {'left' if left > 0 else 'right'}"
        case "Street view heading":
            assert views[1].pose.rotation[:, 1] == pytest.approx([0, 1, 0])
            return side(np.zeros(3), np.array([0, 1, 0]), looks[0], ["North", "East", "South", "West"])
        case "Turn prediction":
            x, y, _ = looks[0]
            turned = np.array(
                (y, -x) if "the right" in question.text else (-y, x) if "left" in question.text else (-x, -y)
            )
            return tower(lambda colour: turned @ at[colour][:2] / np.linalg.norm(at[colour]))
        case "Orbit direction":
            return "Anticlockwise" if shapely.LinearRing([eye[:2] for eye in eyes]).is_ccw else "Clockwise"
        case "Opposite view":
            eye = eyes[0] * (-1, -1, 1)
            return tower(lambda colour: math.atan2(*ahead_and_left(eye, -eye, at[colour])[::-1]))
        case "Object count":
            return str(len({colour for view in views for colour in towers_in(view)}))
        case "Height":
            return tower({t.colour: t.height_m for t in scene.towers}.get)
        case "Camera platform":
            rank = [word in question.text for word in ("pedestrian", "drone", "satellite")].index(True)
            return f"The {('first', 'second', 'third')[np.argsort([eye[2] for eye in eyes])[rank]]} view"
        case "Route turns":
            stops = [eyes[0][:2], *(place[:2] for place in named)]
            first, second = ("left" if shapely.LinearRing(stops[n : n + 3]).is_ccw else "right" for n in range(2))
            return f"{first.title()}, then {second}"
        case "Hidden object":
            blocked = tower(lambda colour: not any(colour in towers_in(view) for view in views[:4]))
            blockers = [*scene.buildings, *(t.footprint for t in scene.towers if t.colour != offered[blocked])]
            assert shapely.intersects(blockers, shapely.LineString([eyes[0][:2], at[offered[blocked]][:2]])).any()
            return blocked


def test_every_answer_follows_from_the_geometry(generated):
    assert len({question.task for question, _, _ in generated}) == len(TASKS)
    for question, scene, idea in generated:
        assert question.options[question.letters.index(question.answer)] == worked_out(question, scene, idea.views), (
            question.id
        )


def test_every_tower_that_a_question_names_can_be_seen(generated):
    for question, _, idea in generated:
        seen = {colour for view in idea.views for colour, columns in towers_in(view).items() if len(columns) > 70}
        assert set(re.findall(COLOUR, " ".join([question.text, *question.options]))) <= seen, question.id


def test_the_built_in_set_starts_with_the_questions_that_were_checked(generated):
    shipped = sets.open_set(sets.BUILT_IN).questions
    assert [(q.id, q.text, q.options, q.answer) for q in shipped[: len(generated)]] == [
        (q.id, q.text, q.options, q.answer) for q, _, _ in generated
    ]


def test_the_built_in_set_is_labelled_whole_and_balanced():
    stored = sets.open_set(sets.BUILT_IN)
    assert stored.generated
    assert len(stored.questions) > 250
    assert {q.category for q in stored.questions} == set(CATEGORIES.values())
    assert {q.dynamic for q in stored.questions} == set(DYNAMICS)
    assert all(q.fault() is None and all(map(sets.image_path, q.images)) for q in stored.questions)
    for task in {q.task for q in stored.questions}:
        assert np.ptp(list(Counter(q.answer for q in stored.questions if q.task == task).values())) <= 1


def test_a_tower_is_drawn_where_a_pinhole_puts_it_unless_a_wall_hides_it():
    towers = [scenes.Tower("red", 10 + 40j, 9), scenes.Tower("blue", -10 + 40j, 9)]
    scene = scenes.Scene(np.array([shapely.box(-12, 15, -1, 20)]), np.array([15.0]), towers)
    street = rendering.render(scene, Pose.looking("", (0, 0, 2), 0, 0, 90))
    assert towers_in(street).keys() == {"red"}
    assert towers_in(street)["red"].mean() == pytest.approx(256 + 256 * 10 / 40, abs=2)
    assert (street.shows("red"), street.shown["blue"], street.unhidden["blue"] > 1000) == (True, 0, True)
    above = towers_in(rendering.render(scene, Pose.looking("", (0, 0, 300), 0, -90, 30)))
    assert above["blue"].mean() < 256 < above["red"].mean()


STREET = Pose.looking("street", (0, 0, 2), 90, 0, 60)
AERIALS = {
    "good": ((-60, 0, 80), 90, -45),
    "too far": ((-300, 0, 300), 90, -45),
    "too low": ((-10, 0, 10), 90, -20),
    "facing it": ((100, 0, 80), 270, -45),
    "looking past it": ((100, 0, 80), 90, -45),
    "straight down": ((20, 0, 150), 270, -90),
}


@pytest.mark.parametrize("name", AERIALS)
def test_pairing_needs_distance_height_orientation_and_overlap(name):
    assert bool(poses.pair_views([STREET], [Pose.looking(name, *AERIALS[name], 60)])) == (
        name in ("good", "straight down")
    )


def test_both_kinds_of_matrixcity_file_give_metres(tmp_path):
    facing_east = np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])
    raw = np.vstack([np.column_stack([facing_east / 100, [250, 30, 2]]), [9, 9, 9, 9]])
    split = np.vstack([np.column_stack([facing_east, [2.5, 0.3, 0.02]]), [0, 0, 0, 1]])
    for frame in ({"frame_index": 4, "rot_mat": raw.tolist()}, {"file_path": "4", "transform_matrix": split.tolist()}):
        (file := tmp_path / "poses.json").write_text(json.dumps({"camera_angle_x": 0.8, "frames": [frame]}))
        (pose,) = poses.read_matrixcity(file)
        assert (pose.name, pose.heading_deg) == ("4", pytest.approx(90))
        assert [*pose.position, *pose.ahead] == pytest.approx([250, 30, 2, 1, 0, 0])
    file.write_text(json.dumps({"camera_angle_x": 45, "frames": [frame]}))
    with pytest.raises(ObsrError, match="radians"):
        poses.read_matrixcity(file)
