"""The datasets that are known by name: the paper's seven, CityRep's cities and the built-in samples."""

from dataclasses import dataclass, field

from obsr_core.options.imports import ImportOptions
from obsr_core.readers.options import Layout

POINTS, POLYGONS, TRAJECTORIES = "points", "polygons", "trajectories"


@dataclass(frozen=True)
class Entry:
    title: str
    kind: str
    summary: str = ""
    source: str = ""
    licence: str = ""
    # What its rows are called, in the plural.
    rows_are: str = ""
    # For a citation: its makers as BibTeX spells them, and the year of the data or of its paper.
    author: str = ""
    year: int | None = None
    # The paper's name for the task, where it has one.
    task: str | None = None
    counts_points: bool = False
    target: str = ""
    unit: str = ""
    resolution: int = 9
    tags: str = "hex2vec"
    simulated: bool = False
    layout: Layout = field(default_factory=Layout)
    # Only those that differ from the defaults.
    options: ImportOptions = field(default_factory=ImportOptions)
    # Trips with a fix outside this box (west, south, east, north) are dropped.
    within: tuple[float, float, float, float] | None = None
    cities: dict[str, tuple[float, float]] = field(default_factory=dict)
    paper_period: str = ""
    # The paper's Table 1: train and test counts by resolution.
    paper_counts: dict[int, tuple[int, int]] = field(default_factory=dict)


def _incidents(
    place: str, centre: tuple[float, float], spare: tuple[str, str] | None = None, **columns: tuple[str, ...]
) -> Layout:
    return Layout(columns, spare_position=spare, centre=centre, place=place)


def _trips(place: str, centre: tuple[float, float] | None, **columns: tuple[str, ...]) -> Layout:
    columns["time"] = ("timestamp", "time", "datetime")
    return Layout(columns, ("id", "time"), centre=centre, place=place, utc=True)


_PRICE = {"target": ("price",), "time": ("date",)}

CATALOGUE: dict[str, Entry] = {
    "king_county": Entry(
        "King County house sales",
        POINTS,
        "House sales around Seattle in 2014 and 2015. Scores leave out the 4,242 cheapest and dearest, as "
        "the OBSR paper does.",
        "King County, Washington",
        "CC0",
        rows_are="sales",
        author="{King County, Washington}",
        year=2015,
        task="hpp",
        target="Mean sale price",
        unit="USD",
        layout=Layout({**_PRICE, "category": ("zipcode",)}, ("target",), centre=(47.55, -122.2), place="King County"),
        options=ImportOptions(trim=10, date_order="mdy"),
        paper_period="2014–2015",
        paper_counts={8: (2098, 1368), 9: (6323, 2770), 10: (11280, 3305)},
    ),
    "chicago_shootings": Entry(
        "Chicago shootings",
        POINTS,
        "Shootings of 2022 and 2023 in central Chicago, with roads, land use and water.",
        "City of Chicago Data Portal (modified from its source; used at one's own risk)",
        "City of Chicago terms of use",
        rows_are="shootings",
        author="{City of Chicago}",
        year=2023,
        task="cap",
        counts_points=True,
        target="Shootings",
        resolution=8,
        tags="wide",
    ),
    "brussels_airbnb": Entry(
        "Brussels Airbnb",
        POINTS,
        "Nightly prices of short-term rentals in 2015.",
        "Inside Airbnb",
        "CC BY 4.0",
        rows_are="listings",
        author="{Inside Airbnb}",
        year=2015,
        task="strpp",
        target="Mean nightly price",
        unit="EUR",
        options=ImportOptions(target="price", category="room_type", trim=5),
    ),
    "us_counties": Entry(
        "US county unemployment",
        POLYGONS,
        "Unemployment rates of about 2009 in the counties of the contiguous United States.",
        "US Bureau of Labor Statistics and Census Bureau; outlines from US Atlas",
        "Public domain; outlines ISC",
        rows_are="counties",
        author="{US Bureau of Labor Statistics} and {US Census Bureau}",
        year=2009,
        target="Unemployment rate",
        unit="%",
        resolution=5,
        options=ImportOptions(id="fips", target="unemployment"),
    ),
    "harbor_vessels": Entry(
        "New York Harbor vessels",
        TRAJECTORIES,
        "Real ship tracks of December 2020, cut into moving legs.",
        "Tracktable, Sandia National Laboratories",
        "BSD 2-Clause",
        author="{Sandia National Laboratories}",
        year=2020,
        options=ImportOptions(id="trip", time="time", cut_gaps=10, cut_stops=5, timezone="America/New_York"),
    ),
    "chicago_simulated_trips": Entry(
        "Chicago trips (simulated)",
        TRAJECTORIES,
        "Simulated car trips over Chicago's real streets, for trying map embedders on trajectories.",
        "Simulated by this project on streets © OpenStreetMap contributors",
        "ODbL 1.0",
        author="{OBSR Explorer}",
        year=2026,
        tags="wide",
        simulated=True,
        options=ImportOptions(id="trip", time="time", timezone="America/Chicago"),
    ),
    "airbnb": Entry(
        "Airbnb listings",
        POINTS,
        "Nightly prices in six cities, each in its own currency.",
        "Inside Airbnb",
        "CC BY 4.0",
        rows_are="listings",
        author="{Inside Airbnb}",
        year=2023,
        task="strpp",
        target="Mean nightly price",
        unit="local currency",
        layout=Layout({**_PRICE, "category": ("room_type",), "city": ("city",)}, ("target",)),
        # Hosts do ask 999 or 9999 a night, and the paper trims those.
        options=ImportOptions(trim=5, missing=["none"]),
        cities={
            "Amsterdam": (52.37, 4.90),
            "London": (51.51, -0.13),
            "Melbourne": (-37.81, 144.96),
            "New York": (40.73, -73.95),
            "Paris": (48.86, 2.35),
            "Rome": (41.89, 12.48),
        },
        paper_period="2022–2023",
        paper_counts={8: (6648, 5535), 9: (23148, 17105), 10: (68166, 44397)},
    ),
    "chicago_crime": Entry(
        "Chicago crime",
        POINTS,
        "Crimes reported to the Chicago Police Department.",
        "City of Chicago Data Portal, dataset ijzp-q8t2",
        "CC0, according to the OBSR paper",
        rows_are="reports",
        author="{City of Chicago}",
        year=2022,
        task="cap",
        counts_points=True,
        target="Reports",
        layout=_incidents("Chicago", (41.85, -87.68), time=("date",), category=("primary_type",)),
        options=ImportOptions(date_order="mdy"),
        paper_period="2022",
        paper_counts={8: (684, 172), 9: (3968, 992), 10: (20200, 5051)},
    ),
    "philadelphia_crime": Entry(
        "Philadelphia crime",
        POINTS,
        "Crime incidents recorded by the Philadelphia Police Department.",
        "City of Philadelphia, table incidents_part1_part2",
        "City of Philadelphia License (no redistribution)",
        rows_are="reports",
        author="{City of Philadelphia}",
        year=2023,
        task="cap",
        counts_points=True,
        target="Reports",
        layout=_incidents(
            "Philadelphia",
            (39.99, -75.15),
            ("point_y", "point_x"),
            time=("dispatch_date_time", "dispatch_date"),
            category=("text_general_code",),
        ),
        options=ImportOptions(date_order="mdy", timezone="America/New_York"),
        paper_period="2023",
        paper_counts={8: (425, 107), 9: (2363, 591), 10: (11512, 2878)},
    ),
    "sf_incidents": Entry(
        "San Francisco incidents",
        POINTS,
        "Incident reports of the San Francisco Police Department.",
        "DataSF, dataset wg3w-h783",
        "PDDL",
        rows_are="reports",
        author="{San Francisco Police Department}",
        year=2024,
        task="cap",
        counts_points=True,
        target="Reports",
        layout=_incidents(
            "San Francisco",
            (37.76, -122.44),
            time=("incident_datetime", "incident_date"),
            category=("incident_category",),
        ),
        options=ImportOptions(date_order="mdy"),
        paper_period="January 2018 to March 2024",
        paper_counts={8: (136, 35), 9: (765, 192), 10: (3386, 847)},
    ),
    "porto_taxi": Entry(
        "Porto taxis",
        TRAJECTORIES,
        "Taxi trips with a GPS fix every 15 seconds.",
        "Moreira-Matias et al., UCI Machine Learning Repository, dataset 339",
        "CC BY 4.0",
        author="Moreira-Matias, Luis and others",
        year=2015,
        layout=_trips("Porto", (41.16, -8.62), id=("trip_id",), category=("call_type",)),
        options=ImportOptions(trim=5, timezone="Europe/Lisbon"),
        paper_period="2013–2014",
        paper_counts={9: (358958, 89740)},
    ),
    "geolife": Entry(
        "Geolife",
        TRAJECTORIES,
        "Everyday movement of volunteers in Beijing, on foot and by vehicle.",
        "Microsoft Research Asia",
        "Microsoft Research licence (non-commercial, no redistribution)",
        author="Zheng, Yu and others",
        year=2009,
        layout=_trips("Beijing", None, id=("trajectory_id", "trip_id"), category=("mode",)),
        options=ImportOptions(trim=5, timezone="Asia/Shanghai"),
        within=(115.4, 39.4, 117.6, 41.1),
        paper_period="2007–2011",
        paper_counts={9: (12803, 3201)},
    ),
}

CITYREP_CITIES = ("cape_town", "jakarta", "london", "mumbai", "nairobi", "new_york", "singapore", "sydney")
CATALOGUE |= {
    f"cityrep_{city}": Entry(
        f"{city.replace('_', ' ').title()} (CityRep)",
        POINTS,
        "Population, land use, GDP, night lights, PM2.5, surface temperature and road density, as CityRep has them.",
        "CityRep (arXiv 2605.26036), from WorldPop, Kummu et al., VIIRS, SEDAC, MODIS, OpenStreetMap contributors "
        "and the city's land-use authority",
        "CC BY 4.0; road density ODbL 1.0",
        tags="wide",
    )
    for city in CITYREP_CITIES
}
