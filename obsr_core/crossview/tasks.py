"""Questions whose answers follow from a scene's geometry. A task declines where the answer would be a close call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from obsr_core.crossview.rendering import Picture
from obsr_core.crossview.shoots import STEP_M, Shoot, towards

_ROUND = "<view1> to <view4> were taken from one spot, each after a quarter turn to the right."
_PAIR = "<view1> is a street view. <view2> looks straight down, with the street camera's spot in its very middle."
_DRONE = "<view1> and <view2> show one place from a drone."


@dataclass(frozen=True)
class Idea:
    text: str
    right: str
    wrong: Sequence[str]
    views: Sequence[Picture]
    reasoning: str


def _among(text: str, options: Sequence[str], right: int, views: Sequence[Picture], why: str) -> Idea:
    return Idea(text, options[right], [option for option in options if option != options[right]], views, why)


def _towers(colours: Sequence[str]) -> list[str]:
    return [f"The {colour} tower" for colour in colours[:4]]


def _round(shoot: Shoot, first: int = 0) -> list[Picture]:
    return [shoot.street(first + quarter) for quarter in range(4)]


def direction(shoot: Shoot) -> Idea | None:
    views, base = _round(shoot, shoot.pick(4)), shoot.pick(4)
    for colour in shoot.shown_in():
        bearing = shoot.bearing_deg(colour, views[base].pose.heading_deg)
        side = round(bearing / 90) % 4
        if abs((bearing + 45) % 90 - 45) < 30 and views[(base + side) % 4].shows(colour):
            text = f"{_ROUND} If you face as in <view{base + 1}>, where is the {colour} tower?"
            why = f"It is in <view{(base + side) % 4 + 1}>, which faces {90 * side}° to the right of <view{base + 1}>."
            return _among(text, ["In front", "To the right", "Behind", "To the left"], side, views, why)
    return None


def movement(shoot: Shoot) -> Idea | None:
    start, side = shoot.street(quarter := shoot.pick(4)), shoot.pick(4)
    if not shoot.shown_in(start):
        return None
    end = shoot.street(quarter, STEP_M * towards(start.pose.heading_deg + 90 * side))
    if not (marks := shoot.shown_in(start, end)) or max(end.shown.values()) > 30_000:
        return None
    change = ("grows", "shifts to the left", "shrinks", "shifts to the right")[side]
    text = "From <view1> to <view2> the camera moved a few metres without turning. Which way?"
    return _among(text, ["Forward", "Right", "Backward", "Left"], side, [start, end], f"The {marks[0]} tower {change}.")


def nearest(shoot: Shoot) -> Idea | None:
    views = [shoot.drone(eighth := 2 * shoot.pick(4)), shoot.drone(eighth + 2)]
    if len(colours := shoot.shown_in(*views)) < 5:
        return None
    metres = {colour: abs(shoot.place[colour] - shoot.place[colours[0]]) for colour in colours[1:]}
    order = sorted(metres, key=metres.__getitem__)
    if metres[order[1]] < 1.45 * metres[order[0]]:
        return None
    why = f"The {order[0]} tower is {metres[order[0]]:.0f} m away, and the next {metres[order[1]]:.0f} m."
    return _among(f"{_DRONE} Which tower stands nearest to the {colours[0]} one?", _towers(order), 0, views, why)


def from_a_tower(shoot: Shoot) -> Idea | None:
    views = [shoot.drone(eighth := 2 * shoot.pick(4)), shoot.drone(eighth + 4)]
    if len(colours := shoot.shown_in(*views)) < 3:
        return None
    here, ahead, other = (shoot.place[colour] for colour in colours[:3])
    bearing = -np.angle((other - here) / (ahead - here), deg=True) % 360
    if not 25 < bearing % 90 < 65:
        return None
    text = f"{_DRONE} You stand at the {colours[0]} tower and face the {colours[1]} one. Where is the {colours[2]} one?"
    options = ["Ahead, on the right", "Behind, on the right", "Behind, on the left", "Ahead, on the left"]
    return _among(text, options, int(bearing // 90), views, f"It lies {bearing:.0f}° clockwise from straight ahead.")


def heading(shoot: Shoot) -> Idea | None:
    views = [shoot.street(shoot.pick(4)), shoot.overhead()]
    marks = [c for c in shoot.shown_in(*views) if abs(shoot.bearing_deg(c, views[0].pose.heading_deg)) < 25]
    if not marks:
        return None
    points, point = ["North", "East", "South", "West"], round(views[0].pose.heading_deg / 90) % 4
    why = f"The {marks[0]} tower is ahead in <view1>, and lies to the {points[point].lower()} of the middle of <view2>."
    return _among(f"{_PAIR} North is up. Which way does <view1> face?", points, point, views, why)


def after_a_turn(shoot: Shoot) -> Idea | None:
    first, turn = shoot.pick(4), 1 + shoot.pick(3)
    views, after = [shoot.street(first), shoot.overhead()], shoot.street(first + turn)
    off = {colour: abs(shoot.bearing_deg(colour, after.pose.heading_deg)) for colour in shoot.shown_in(views[1])}
    order = sorted(off, key=off.__getitem__)
    if (
        len(order) < 5
        or not shoot.shown_in(*views)
        or not after.shows(order[0])
        or off[order[0]] > 25
        or off[order[1]] < 55
    ):
        return None
    how = ("90° to the right", "right round", "90° to the left")[turn - 1]
    text = f"{_PAIR} The street camera now turns {how}. Which tower is then nearest the middle of its picture?"
    return _among(
        text, _towers(order), 0, views, f"After the turn, the {order[0]} tower is {off[order[0]]:.0f}° off its axis."
    )


def orbit_direction(shoot: Shoot) -> Idea | None:
    eighth, way = 2 * shoot.pick(4), shoot.pick(2)
    views = [shoot.drone(eighth + step * (1, -1)[way]) for step in range(3)]
    if len(shoot.shown_in(*views)) < 3:
        return None
    text = "A circling drone takes <view1>, <view2> and <view3> in turn. Seen from above, which way does it fly?"
    why = f"Near things drift to the {('right', 'left')[way]}, so the drone moves to its {('left', 'right')[way]}."
    return _among(text, ["Clockwise", "Anticlockwise"], way, views, why)


def far_side(shoot: Shoot) -> Idea | None:
    views = [shoot.drone(eighth := 2 * shoot.pick(4)), shoot.drone(eighth + 2)]
    if len(colours := shoot.shown_in(*views, unseen := shoot.drone(eighth + 4))[:4]) < 4:
        return None
    x, _, z = unseen.pose.in_camera(np.array([[shoot.place[c].real, shoot.place[c].imag, 0] for c in colours])).T
    order = np.argsort(x / -z)
    if np.diff((x / -z)[order])[0] < 0.12 or np.sort(x)[1] - x[order[0]] < 12:
        return None
    text = f"{_DRONE} It flies on to the side opposite <view1> and looks back. Which of these is then farthest left?"
    why = f"Left and right swap, and the {colours[order[0]]} tower lies farthest to the right of <view1>'s axis."
    return _among(text, _towers(colours), int(order[0]), views, why)


def count(shoot: Shoot) -> Idea | None:
    first = shoot.pick(4)
    views = [shoot.street(first + quarter) for quarter in range(2 + shoot.pick(2))]
    seen = [colour for colour in shoot.place if any(view.shown[colour] for view in views)]
    if not seen or not all(any(view.shows(colour) and view.shown[colour] > 400 for view in views) for colour in seen):
        return None
    lowest = max(0, len(seen) - shoot.pick(4))
    text = "The views were taken from one spot. How many different coloured towers do they show in all?"
    return _among(
        text, [str(lowest + n) for n in range(4)], len(seen) - lowest, views, f"They show: {', '.join(seen)}."
    )


def tallest(shoot: Shoot) -> Idea | None:
    views = [shoot.drone(eighth := 2 * shoot.pick(4)), shoot.drone(eighth + 4)]
    heights = {tower.colour: tower.height_m for tower in shoot.scene.towers}
    order = sorted(shoot.shown_in(*views)[:4], key=heights.__getitem__, reverse=True)
    if len(order) < 4 or heights[order[0]] < 1.4 * heights[order[1]]:
        return None
    why = f"The {order[0]} tower is {heights[order[0]]:.0f} m tall, and the next {heights[order[1]]:.0f} m."
    return _among(f"{_DRONE} Which of these towers is the tallest?", _towers(order), 0, views, why)


def platform(shoot: Shoot) -> Idea | None:
    street = shoot.street(shoot.pick(4))
    if (drone := shoot.drone_paired_with(street)) is None:
        return None
    views, order, wanted = [street, drone, shoot.overhead()], shoot.random.permutation(3).tolist(), shoot.pick(3)
    who = ("a pedestrian", "a drone with a tilted camera", "a satellite")[wanted]
    options = ["The first view", "The second view", "The third view", "None"]
    why = f"That view looks {('along the ground', 'down at a slant', 'straight down')[wanted]}."
    return _among(
        f"Which of the views is most like one that {who} takes?",
        options,
        order.index(wanted),
        [views[o] for o in order],
        why,
    )


def route(shoot: Shoot) -> Idea | None:
    street = shoot.street(shoot.pick(4))
    views = [street, shoot.overhead()]
    if (
        not (ahead := shoot.shown_in(*views))
        or len(others := [c for c in shoot.shown_in(views[1]) if c != ahead[0]]) < 2
    ):
        return None
    legs = np.diff([0, *(shoot.place[colour] for colour in (ahead[0], *others[:2]))])
    turns = np.angle(legs[1:] / legs[:-1], deg=True)
    if not ((abs(turns) > 30) & (abs(turns) < 150)).all():
        return None
    text = (
        f"{_PAIR} A bird flies straight from the street camera to the {ahead[0]} tower, on to the {others[0]} one, "
        f"and then to the {others[1]} one. Which way are its two turns?"
    )
    options = ["Left, then left", "Left, then right", "Right, then left", "Right, then right"]
    why = f"It turns by {abs(turns[0]):.0f}° and then by {abs(turns[1]):.0f}°."
    return _among(text, options, int(2 * (turns[0] < 0) + (turns[1] < 0)), views, why)


def hidden(shoot: Shoot) -> Idea | None:
    views = [*_round(shoot), shoot.overhead()]
    unseen = [colour for colour in shoot.shown_in(views[4]) if not any(view.shown[colour] for view in views[:4])]
    seen = [colour for colour in shoot.shown_in(views[4]) if any(view.shows(colour) for view in views[:4])]
    if not unseen or len(seen) < 3:
        return None
    text = f"{_ROUND} <view5> looks straight down on that spot. Which of these towers is hidden from it?"
    return _among(text, _towers([unseen[0], *seen]), 0, views, f"The {unseen[0]} tower is in no street view.")


# The category's code, the task, the viewpoint dynamic and the reference frame.
TASKS: dict[Callable[[Shoot], Idea | None], tuple[str, str, str, str]] = {
    direction: ("SR", "Object direction", "rotation", "camera-object"),
    movement: ("SR", "Camera movement", "translation", "camera-camera"),
    nearest: ("SR", "Nearest object", "orbit", "object-object"),
    from_a_tower: ("PT", "Third person", "orbit", "object-object"),
    heading: ("PT", "Street view heading", "ego-allocentric", "camera-camera"),
    after_a_turn: ("MR", "Turn prediction", "ego-allocentric", "camera-object"),
    orbit_direction: ("MR", "Orbit direction", "orbit", "camera-camera"),
    far_side: ("MR", "Opposite view", "orbit", "camera-object"),
    count: ("WK", "Object count", "rotation", "camera-object"),
    tallest: ("WK", "Height", "orbit", "object-object"),
    platform: ("WK", "Camera platform", "ego-allocentric", "camera-camera"),
    route: ("CR", "Route turns", "ego-allocentric", "object-object"),
    hidden: ("CR", "Hidden object", "rotation", "camera-object"),
}
