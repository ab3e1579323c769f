"""Distances and bearings on the benchmark's sphere."""

import numpy as np

EARTH_RADIUS_M = 6_371_009.0
Degrees = np.ndarray | float


def haversine_m(lat1: Degrees, lon1: Degrees, lat2: Degrees, lon2: Degrees) -> np.ndarray:
    phi1, phi2 = np.radians(lat1), np.radians(lat2)
    half = np.sin((phi2 - phi1) / 2) ** 2 + np.cos(phi1) * np.cos(phi2) * np.sin(np.radians(lon2 - lon1) / 2) ** 2
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(half, 1)))


def bearing_deg(lat1: Degrees, lon1: Degrees, lat2: Degrees, lon2: Degrees) -> np.ndarray:
    """Clockwise from north, in [0, 360)."""
    phi1, phi2, delta = np.radians(lat1), np.radians(lat2), np.radians(lon2 - lon1)
    north = np.cos(phi1) * np.sin(phi2) - np.sin(phi1) * np.cos(phi2) * np.cos(delta)
    return np.degrees(np.arctan2(np.sin(delta) * np.cos(phi2), north)) % 360


def turn_deg(start: Degrees, end: Degrees) -> np.ndarray:
    """The signed turn between two bearings, in [-180, 180)."""
    return (np.subtract(end, start) + 180) % 360 - 180


def to_xyz_m(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Earth-centred positions. Straight distances rank as great circles do, across the 180th meridian too."""
    phi, lam = np.radians(lat), np.radians(lon)
    return EARTH_RADIUS_M * np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def usable(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """H3 turns any numbers into a cell, so filter first. (0, 0) is how exports spell 'unknown'."""
    return (np.abs(lat) <= 90) & (np.abs(lon) <= 180) & ~((np.abs(lat) < 1e-6) & (np.abs(lon) < 1e-6))


def bounds(lat: np.ndarray, lon: np.ndarray) -> list[float]:
    """West, south, east, north. As in GeoJSON, west exceeds east where the box crosses the 180th meridian."""
    west, east, shifted = lon.min(), lon.max(), lon % 360
    if np.ptp(shifted) < east - west - 1e-6:
        west, east = turn_deg(0, shifted.min()), turn_deg(0, shifted.max())
    return [round(float(edge), 7) for edge in (west, lat.min(), east, lat.max())]
