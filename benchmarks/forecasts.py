"""What several futures cost on Porto, and the Transformer's training: python benchmarks/forecasts.py DATA_FOLDER"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import obsr_core as obsr
from obsr_core.models import best_moves, markov, move_networks
from obsr_core.runs import pipeline, running
from obsr_core.runs.choices import resolve
from obsr_core.runs.request import Request

# For each model, the function that turns it into paths once it is trained, and the place of the questions in its call.
_FORECASTING = {
    "markov": (markov, "continue_trips", 0),
    "transformer": (move_networks, "decode", 2),
    "best": (best_moves, "continue_trips", 0),
}


def measure(model: str) -> None:
    """One training serves both, so that only the forecasts are timed twice."""
    module, name, place = _FORECASTING[model]
    forecast, seconds = getattr(module, name), []

    def twice(*given: Any) -> Any:
        for futures in (1, 5):
            start = time.process_time()
            found = forecast(*given[:place], replace(given[place], futures=futures), *given[place + 1 :])
            seconds.append(time.process_time() - start)
        return found

    choices = resolve(Request("porto_taxi", model=model, history=0.5, futures=5))
    lesson, start = pipeline.lesson_for(running.prepare(choices), running.embeddings_of(choices)), time.process_time()
    with patch.object(module, name, twice):
        pipeline.predict(choices.task, choices.model, lesson)
    training = time.process_time() - start - sum(seconds)
    print(f"| `{model}` | {training:.1f} | {seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[1] / seconds[0]:.1f} |")


def main(data: Path) -> None:
    print("| Model | Training, CPU s | One future | Five futures | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as home:
        os.environ["OBSR_HOME"] = home
        obsr.import_dataset("porto_taxi", data / "porto_taxi")
        for model in _FORECASTING:
            measure(model)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
