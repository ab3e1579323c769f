"""The benchmark's copies on Hugging Face. Only data files are fetched; loading scripts are never run."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from obsr_core.jobs import progress
from obsr_core.sources import hub_client, web
from obsr_core.storage import workspace

CONVERTED = "refs/convert/parquet"
_SHARD = re.compile(r"-?(\d{5})-of-(\d{5})(-\w+)?|(?<=/)\d{4}(?=\.)")


@dataclass(frozen=True)
class Listing:
    repository: str
    commit: str
    # Each file's size and, where the hub gives it, its SHA-256.
    files: dict[str, tuple[int | None, str | None]]

    def size(self, paths: list[str]) -> int | None:
        sizes = [self.files[path][0] for path in paths]
        return None if None in sizes else sum(filter(None, sizes))

    def fetch(self, path: str, target: Path) -> Path:
        size, sha256 = self.files[path]
        web.check_size(path, size or 0)

        def attempt() -> None:
            with workspace.scratch() as scratch:
                draft = self._download(path, scratch)
                if size not in (None, draft.stat().st_size) or (sha256 and sha256 != workspace.file_sha256(draft)):
                    raise web.Retry(
                        f"{hub_client.host()} sent {path}, but its size or checksum differs from the listing."
                    )
                target.parent.mkdir(parents=True, exist_ok=True)
                draft.replace(target)

        progress.stage(f"Downloading {PurePosixPath(path).name}")
        web.retrying(attempt)
        return target

    def _download(self, path: str, folder: Path) -> Path:
        try:
            with hub_client.asking(self.repository) as api:
                where = {"local_dir": folder / "files", "cache_dir": folder / "cache"}
                return Path(
                    api.hf_hub_download(
                        self.repository,
                        path,
                        repo_type="dataset",
                        revision=self.commit,
                        tqdm_class=hub_client.progress_bar(),
                        **where,
                    )
                )
        except web.Retry as error:
            if error.status != 429:
                raise
            # For files, the library has sat out the rate limit several times already.
            raise web.SourceError(str(error), error.status) from error

    def split_pair(self, config: str) -> tuple[list[str], list[str]] | None:
        """The train and test files of a resolution or task, where there is exactly one whole set of each."""
        sets: dict[str, dict[str, list[str]]] = {"train": defaultdict(list), "test": defaultdict(list)}
        for path in sorted(self.files):
            words = set(re.split(r"[^a-z0-9]+", path.lower()))
            sides = words & sets.keys()
            if (
                path.endswith((".parquet", ".csv"))
                and words & {config, f"res{config}"}
                and len(sides) == 1
                and "partial" not in words
            ):
                sets[sides.pop()][_SHARD.sub("", path)].append(path)
        train, test = (
            [paths for paths in found.values() if _has_all_shards(paths)] if len(found) == 1 else []
            for found in sets.values()
        )
        return (train[0], test[0]) if train and test and _family(train[0][0]) == _family(test[0][0]) else None


def _family(path: str) -> str:
    """Equal for the two sides of one split, and not for an old train file and a new test file."""
    return re.sub("train|test", "", _SHARD.sub("", path.lower()))


def _has_all_shards(paths: list[str]) -> bool:
    shard = _SHARD.search(paths[0])
    return not (shard and shard[2]) or int(shard[2]) == len(paths)


def list_repository(repository: str, revision: str = "main") -> Listing:
    """The library neither waits nor tries again for a listing, so that is done here."""

    def attempt() -> Listing:
        with hub_client.asking(repository) as api:
            try:
                about = api.dataset_info(repository, revision=revision, files_metadata=True, timeout=web.timeout())
                files = {file.rfilename: (file.size, file.lfs and file.lfs.sha256) for file in about.siblings}
            except (KeyError, TypeError, AttributeError) as error:
                raise ValueError("not a listing") from error
            if not about.sha:
                raise ValueError("no commit")
            return Listing(repository, about.sha, files)

    return web.retrying(attempt)
