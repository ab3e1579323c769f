"""Made-up rows in the layouts of the paper's seven datasets."""

import json

import pandas as pd
import shapely

from tests.importing.helpers import plt, points, tracks

CHICAGO, SAN_FRANCISCO, PHILADELPHIA = (41.85, -87.68), (37.74, -122.44), (39.97, -75.16)
SEATTLE, BEIJING, PARIS, ROME = (47.6, -122.3), (39.95, 116.35), (48.85, 2.33), (41.88, 12.48)
PORTO_EPOCH = 1714557600  # 2024-05-01 10:00 UTC


def chicago_api(count=21):
    rows = points(count, CHICAGO)
    return pd.DataFrame(
        {
            "id": range(count),
            "date": "2022-03-04T17:30:00.000",
            "primary_type": "THEFT",
            "x_coordinate": 1160000,
            "y_coordinate": 1890000,
            "updated_on": "2023-01-02T00:00:00.000",
            "latitude": rows.lat,
            "longitude": rows.lon,
            "location": [f"\n,  \n({row.lat}, {row.lon})" for row in rows.itertuples()],
        }
    )


def chicago_export():
    rows = chicago_api().assign(date="03/04/2022 05:30:00 PM")
    return rows.rename(columns=lambda name: name.replace("_", " ").title())


def sf_api(count=21):
    rows = points(count, SAN_FRANCISCO)
    return pd.DataFrame(
        {
            "incident_datetime": "2022-03-04T17:30:00.000",
            "incident_date": "2022-03-04T00:00:00.000",
            "incident_time": "17:30",
            "report_datetime": "2022-03-09T08:00:00.000",
            "incident_category": "THEFT",
            "latitude": rows.lat,
            "longitude": rows.lon,
            "point": [f"POINT ({row.lon} {row.lat})" for row in rows.itertuples()],
        }
    )


def sf_export():
    rows = sf_api().assign(incident_datetime="2022/03/04 05:30:00 PM", incident_date="2022/03/04")
    return rows.rename(columns=lambda name: name.replace("_", " ").title())


def philadelphia_api(count=21):
    rows = points(count, PHILADELPHIA)
    return pd.DataFrame(
        {
            "the_geom": shapely.to_wkb(shapely.points(rows.lon, rows.lat), hex=True),
            "objectid": range(1000, 1000 + count),
            "dispatch_date_time": "2022-03-04 22:30:00+00",
            "dispatch_date": "2022-03-04",
            "dispatch_time": "17:30:00",
            "text_general_code": "THEFT",
            "point_x": rows.lon,
            "point_y": rows.lat,
        }
    )


def philadelphia_export():
    rows = philadelphia_api()
    return rows.assign(lat=rows.point_y.where(rows.index > 2), lng=rows.point_x.where(rows.index > 2))


def king_county(count=21):
    rows = points(count, SEATTLE).rename(columns={"lon": "long"})
    return rows.assign(id=range(count), date="20141013T000000", zipcode=98178)


def airbnb(at, count=21):
    rows = points(count, at).rename(columns={"lat": "latitude", "lon": "longitude"})
    return rows.assign(name="A flat,\nwith a view", room_type="Private room", last_review="2021-01-01")


def porto_fixes():
    """A row a point, as on Hugging Face."""
    fixes = tracks(step_s=15)
    return pd.DataFrame(
        {
            "trip_id": 1372636858620000500 + fixes.trip.str[1:].astype(int),
            "call_type": "C",
            "timestamp": PORTO_EPOCH + (fixes.time - fixes.time[0]).dt.total_seconds().astype(int),
            "longitude": fixes.lon,
            "latitude": fixes.lat,
        }
    )


def porto_polylines():
    return pd.DataFrame(
        {
            "TRIP_ID": trip,
            "CALL_TYPE": "C",
            "TAXI_ID": 20000589,
            "TIMESTAMP": fixes.timestamp.iloc[0],
            "MISSING_DATA": False,
            "POLYLINE": json.dumps(fixes[["longitude", "latitude"]].to_numpy().tolist(), separators=(",", ":")),
        }
        for trip, fixes in porto_fixes().groupby("trip_id")
    )


def geolife_files():
    files = {
        f"Data/00{number % 2}/Trajectory/{trip}.plt": plt(fixes)
        for number, (trip, fixes) in enumerate(tracks(at=BEIJING).groupby("trip"))
    }
    return files | {"Data/000/labels.txt": "Start Time\tEnd Time\tTransportation Mode\n", "User Guide.pdf": "%PDF"}
