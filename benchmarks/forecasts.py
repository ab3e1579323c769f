"""What several futures cost on Porto, and the Transformer's training: python benchmarks/forecasts.py DATA_FOLDER"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import obsr_core as obsr
from obsr_core.models.continuing import MoveModel
from obsr_core.runs import fitting, running
from obsr_core.runs.choices import resolve
from obsr_core.runs.request import Request


def measure(model: str) -> None:
    """One training serves both, so that only the forecasts are timed twice."""
    choices = resolve(Request("porto_taxi", model=model, history=0.5, futures=5))
    fold = running.prepare(choices).folds[0]
    embeddings = running.embeddings_of(choices)
    start = time.process_time()
    trained = fitting.train(choices, fold, embeddings)
    training = time.process_time() - start
    assert isinstance(trained.fitted, MoveModel)
    seconds = []
    for futures in (1, 5):
        start = time.process_time()
        replace(trained, fitted=replace(trained.fitted, futures=futures)).predict(fold.tested())
        seconds.append(time.process_time() - start)
    print(f"| `{model}` | {training:.1f} | {seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[1] / seconds[0]:.1f} |")


def main(data: Path) -> None:
    print("| Model | Training, CPU s | One future | Five futures | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as home:
        os.environ["OBSR_HOME"] = home
        obsr.import_dataset("porto_taxi", data / "porto_taxi")
        for model in ("markov", "transformer", "best"):
            measure(model)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
