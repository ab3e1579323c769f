"""The benchmark's copies on Hugging Face. Only data files are fetched; loading scripts are never run."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from obsr_core import workspace
from obsr_core.jobs import progress
from obsr_core.sources import web

HUB = "https://huggingface.co"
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
        from huggingface_hub import hf_hub_url

        size, sha256 = self.files[path]

        def check(draft: Path) -> None:
            if size not in (None, draft.stat().st_size) or (sha256 and sha256 != workspace.file_sha256(draft)):
                raise ValueError("its size or checksum differs from the listing")

        progress.stage(f"Downloading {PurePosixPath(path).name}")
        web.fetch(
            hf_hub_url(self.repository, path, repo_type="dataset", revision=self.commit, endpoint=HUB),
            target,
            check=check,
        )
        return target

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
        return (train[0], test[0]) if train and test else None


def _has_all_shards(paths: list[str]) -> bool:
    shard = _SHARD.search(paths[0])
    return not (shard and shard[2]) or int(shard[2]) == len(paths)


def list_repository(repository: str, revision: str = "main") -> Listing:
    from huggingface_hub import HfApi
    from huggingface_hub.errors import HfHubHTTPError

    def ask() -> Listing:
        try:
            api = HfApi(endpoint=web.address(HUB), token=False)
            about = api.dataset_info(repository, revision=revision, files_metadata=True, timeout=2 * web.CONNECT_S)
            files = {
                file.rfilename: (file.size, file.lfs.sha256 if file.lfs else None) for file in about.siblings or ()
            }
            return Listing(repository, about.sha or revision, files)
        except HfHubHTTPError as error:
            raise web.status_error(HUB, error.response.status_code, error.response.headers) from error
        except (ValueError, KeyError, TypeError) as error:
            raise web.Retry(f"{web.host(HUB)} reported success, but sent no listing of {repository}.") from error
        except Exception as error:  # The client's network errors are those of whichever HTTP library it uses.
            raise web.SourceError(f"{web.host(HUB)} could not be reached. Check the network.") from error

    return web.retrying(ask)
