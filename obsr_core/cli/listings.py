"""Help that lists what the registries hold. They load only when that help is shown."""

from typing import Any

from obsr_core.cli.commands import Command


def _sections() -> dict[str, tuple[str, list[tuple[str, str]]]]:
    """For each flag, a heading and its rows."""
    from obsr_core.embedders.registry import summaries
    from obsr_core.models.registry import MODELS
    from obsr_core.splits.registry import SPLITS
    from obsr_core.tasks.registry import TASKS

    return {
        "--task": ("Tasks", [(name, f"{task.title}.") for name, task in TASKS.items()]),
        "--split": ("Splits", [(split.name, f"For {split.kind.noun}. {split.summary}") for split in SPLITS]),
        "--embedder": ("Embedders", list(summaries().items())),
        "--model": ("Models", [(model.name, f"For {model.predicts}. {model.summary}") for model in MODELS]),
    }


class WithListings(Command):
    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        flags = {flag for parameter in self.params for flag in parameter.opts}
        for flag, (heading, rows) in _sections().items():
            if flag in flags:
                with formatter.section(heading):
                    formatter.write_dl(rows)
