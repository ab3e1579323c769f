"""The options of a run. The small groups exist so that each command can take those that apply to it."""

from typing import Annotated, Any, Literal, TypedDict

from obsr_core.errors import listing
from obsr_core.options.declaring import Option, Varies, options_of

MOST_SEED = 2**31 - 1
MOST_FOLDS = 20
PAPER_HISTORY = 0.85


class AreaOptions(TypedDict, total=False):
    resolution: Annotated[int | None, Option("H3 resolution, 5 to 11. Default: the dataset's, mostly 9.", "R")]
    city: Annotated[str | None, Option("Use one city of a dataset that has several.", "C")]


class SeedOptions(TypedDict, total=False):
    seed: Annotated[int, Option("Seed of all randomness.", default=0, least=0, most=MOST_SEED)]


class ItemOptions(AreaOptions, SeedOptions, total=False):
    """What is predicted, and how a split divides it."""

    task: Annotated[str | None, Option("The task, by name. Default: the dataset's first.", "TASK")]
    where: Annotated[
        Any,
        Option(
            "Use only the rows with this value in a column. Several values of one column are alternatives.",
            "COLUMN=VALUE",
            repeated=True,
            in_python="Or a list of those, or a dict.",
            varies=Varies.ITEMS,
            phrase=str,
            title="Only rows with",
        ),
    ]
    block_levels: Annotated[
        int | None,
        Option(
            "For the split blocks: how many resolutions coarser a block is than a cell. Default: 2.",
            least=1,
            most=4,
            varies=Varies.ITEMS,
            only_for="--split blocks",
            title="Block size",
        ),
    ]
    group: Annotated[
        str | None,
        Option(
            "For the split groups: trips with one value of this column stay on one side. Default: the recording.",
            "COLUMN",
            varies=Varies.ITEMS,
            only_for="--split groups",
            phrase="by {}".format,
            title="Group",
        ),
    ]
    empty: Annotated[
        Literal["skip", "zero"],
        Option(
            "For counts: zero makes the study area's cells without points items too. The OBSR paper leaves them out.",
            "HOW",
            default="skip",
            varies=Varies.ITEMS,
            only_for="counts of points, under the splits cells and blocks",
            phrase=lambda _: "empty cells as zeros",
            title="Empty cells",
            choice_titles={"skip": "Left out", "zero": "Zeros"},
        ),
    ]
    history: Annotated[
        float,
        Option(
            "For next cells: the share of a trip that is seen.",
            "SHARE",
            default=PAPER_HISTORY,
            above=0,
            below=1,
            varies=Varies.ITEMS,
            only_for="predicting trips' next cells",
            phrase=lambda share: f"{100 * share:g}% seen",
            title="Share of a trip seen",
        ),
    ]
    cut: Annotated[
        Literal["paper", "observed"],
        Option(
            "For next cells: observed ends a history on a real fix. The OBSR paper fills gaps first, so "
            "its history can "
            "end on a cell that was drawn towards the future.",
            "HOW",
            default="paper",
            varies=Varies.ITEMS,
            only_for="predicting trips' next cells",
            phrase=lambda _: "cut at a fix",
            title="Cut",
            choice_titles={"paper": "The OBSR paper's", "observed": "At a real fix"},
        ),
    ]
    period: Annotated[
        Literal["day", "week", "month"],
        Option(
            "For hot spots: the stretch of time that is forecast. A week starts on Monday.",
            "P",
            default="month",
            varies=Varies.ITEMS,
            only_for="--task hotspots",
            phrase="by {}".format,
            title="Forecast each",
        ),
    ]
    periods: Annotated[
        int | None,
        Option(
            "For hot spots: how many of the last periods are forecast, to score the model. Default: up to 12.",
            least=1,
            most=366,
            varies=Varies.ITEMS,
            only_for="--task hotspots",
            phrase="the last {:.0f} periods".format,
            title="Periods to test on",
        ),
    ]
    lookback: Annotated[
        int | None,
        Option(
            "For hot spots: a forecast sees the events of only this many periods before it. Default: all.",
            least=1,
            most=100_000,
            varies=Varies.TRAINING,
            only_for="--task hotspots",
            phrase="looking back {:.0f}".format,
            title="Periods to look back",
        ),
    ]
    columns: Annotated[
        str | list[str] | None,
        Option(
            "For the task point: the columns of a row that a model sees, as in bedrooms,grade. Default: none.",
            "A,B",
            in_python="Or a list.",
            varies=Varies.TRAINING,
            only_for="--task point",
            phrase=lambda names: f"columns {listing(names.split(','), 3)}",
            title="Columns",
        ),
    ]


class FutureOptions(TypedDict, total=False):
    futures: Annotated[
        int,
        Option(
            "For next cells: this many paths a trip, with probabilities.",
            "K",
            default=1,
            least=1,
            most=20,
            varies=Varies.ITEMS,
            only_for="a model of next cells that has probabilities",
            phrase="{:.0f} futures".format,
            title="Futures",
        ),
    ]


class TrainingOptions(FutureOptions, total=False):
    split_seed: Annotated[int | None, Option("Seed of the split alone. Default: the seed.", least=0, most=MOST_SEED)]
    transform: Annotated[
        Literal["none", "log1p"] | None,
        Option("none or log1p, applied to vectors before scaling. Default: log1p for our counts, else none.", "T"),
    ]
    epochs: Annotated[
        int | None,
        Option(
            "Most epochs of a neural model. Default: the OBSR paper's.",
            least=1,
            most=10_000,
            varies=Varies.TRAINING,
            only_for="a model that trains in epochs",
            title="Epochs",
        ),
    ]
    max_trips: Annotated[
        int | None,
        Option(
            "Train on at most this many trips. The run is labelled as capped.",
            least=10,
            varies=Varies.TRAINING,
            only_for="datasets of trips",
            title="Most training trips",
        ),
    ]


class VectorOptions(TypedDict, total=False):
    """How embeddings are read or made."""

    shapes: Annotated[
        Any, Option("The polygons that the rows of the embedding are about.", "FILE", in_python="Or a frame.")
    ]
    on: Annotated[
        str | None,
        Option("The embedding's column of polygon ids: those of the shapes, or else the dataset's own.", "COLUMN"),
    ]
    missing: Annotated[
        Any,
        Option(
            "A number that means no data in your embedding, or none where those in doubt are real.",
            "VALUE",
            repeated=True,
            in_python="Or a list of numbers.",
        ),
    ]
    tags: Annotated[str | None, Option("The OpenStreetMap tags to count: hex2vec (the OBSR paper's) or wide.", "T")]


class CellOptions(AreaOptions, total=False):
    target: Annotated[str | None, Option("Another of the dataset's columns to predict.", "COLUMN")]


class SplitOptions(CellOptions, ItemOptions, total=False):
    split: Annotated[str | None, Option("The split, by name. Default: the OBSR paper's.", "S")]


class ScoreOptions(SplitOptions, FutureOptions, total=False):
    label: Annotated[str | None, Option("A name for your own work on the leaderboard. Default: its file's.", "TEXT")]


class EmbedOptions(AreaOptions, SeedOptions, VectorOptions, total=False):
    embedding: Annotated[
        Any,
        Option(
            "Your own: a table by cell, position or polygon, a GeoTIFF, or a folder. Several are joined.",
            "FILE",
            repeated=True,
            in_python="Or a frame, or a list of files and frames.",
        ),
    ]
    param: Annotated[
        dict[str, Any] | None,
        Option(
            "An embedder's parameter, as in hex2vec.dimensions=8.",
            "E.NAME=VALUE",
            repeated=True,
            in_python='A dict, as in {"hex2vec.dimensions": 8}.',
        ),
    ]


class BenchmarkOptions(ItemOptions, TrainingOptions, VectorOptions, total=False):
    """Those that mean the same to a benchmark as to a run."""


class RunOptions(ScoreOptions, EmbedOptions, TrainingOptions, total=False):
    embedder: Annotated[
        Any,
        Option(
            "An embedder by name, or several joined, as in location+count.",
            "E",
            repeated=True,
            in_python="Or a function of `lat` and `lon`, an SRAI embedder, an object with `transform(cells)` and "
            "perhaps `fit(cells)`, or a list of these to join.",
        ),
    ]
    model: Annotated[
        Any,
        Option("The model, by name. Default: the OBSR paper's model.", "M", in_python="Or a scikit-learn estimator."),
    ]
    folds: Annotated[
        int | None,
        Option(
            "Test each of this many parts in turn, so that every item gets a prediction, and score them pooled.",
            "K",
            least=2,
            most=MOST_FOLDS,
            varies=Varies.ITEMS,
            only_for="splits that can test every item in turn, such as cells, trips, blocks and groups",
            phrase="{:.0f} folds".format,
            title="Folds",
        ),
    ]
    train_fraction: Annotated[
        float,
        Option(
            "Train on this share of the training labels, as in 0.1. The test set stays whole.",
            "F",
            default=1,
            above=0,
            most=1,
            varies=Varies.TRAINING,
            phrase=lambda share: f"{100 * share:g}% of the labels",
            title="Share of the labels",
        ),
    ]
    train_on: Annotated[
        str | None,
        Option(
            "Train on another dataset's labels, and test on this one's.",
            "NAME",
            varies=Varies.TRAINING,
            phrase="trained on {}".format,
        ),
    ]


RUN_OPTIONS = options_of(RunOptions)
# The options that make one contest differ from another.
VARIANTS = {name: option for name, option in RUN_OPTIONS.items() if option.varies}
OF_ITEMS = [name for name, option in VARIANTS.items() if option.varies == Varies.ITEMS]
