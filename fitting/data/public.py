"""The data sets on the authors' web site, which are downloaded by name, verified by hash and cached."""

import os
import shutil
from pathlib import Path

from fourinarow_env import InputError
from fourinarow_env.runtime.errors import validate_choices

PUBLIC_PREFIX = "public:"
_DEFAULT_BASE_URL = "https://raw.githubusercontent.com/basvanopheusden/basvanopheusden.github.io/1a2788aef7b8255da5e1820260f74d5bb3da774e/data"
PUBLIC_DATASETS = {  # name -> (filename, SHA-256)
    "human_vs_human": ("games-hvh.csv", "932de8d06948562da54349f782a87c6e2bb6da797b3c2f938b2ae7097eccc4c2"),
    "generalization": ("games-gen.csv", "912280cc469495bfee6c6bbf054730785abb3aba54d2550577986d9ea24879ef"),
    "time_pressure": ("games-time.csv", "dd4bf3d3db72768c3623385b9dcdf5f4302de9efb530171d8102f3b3a8d3a495"),
    "choices": ("2afc.csv", "5f373d40293bc4e0f098609b031c389d4f5347bd4cfa9912404801c0b6efe6ff"),
    "evaluations": ("eval.csv", "ca624671f2d0c32de2995002918d51e13d99f71c0022aec8bc02d31b1b3c70a3"),
    "turing": ("turing.csv", "87782ac5aeeb73293b29eba1cb9a405bd65d0c6e086d0826b189c4eb3d701d84"),
}


def download(name: str, mirror: str | os.PathLike[str] | None = None) -> Path:
    """Download a public data set, unless the cache has a copy with the correct hash.

    Args:
        name: A key of `PUBLIC_DATASETS`.
        mirror: A base URL or a directory that has the files. The default is `$FOURINAROW_MIRROR` if set, and
            otherwise the authors' site.

    Returns:
        The path of the cached file, which is in `$FOURINAROW_CACHE` if that is set.

    Raises:
        InputError: `name` is unknown, the download fails, or the hash differs.
    """
    import pooch

    validate_choices("public data set", [name], PUBLIC_DATASETS)
    filename, sha256 = PUBLIC_DATASETS[name]
    base_url = str(mirror or os.environ.get("FOURINAROW_MIRROR") or _DEFAULT_BASE_URL).rstrip("/")
    cache_directory = os.environ.get("FOURINAROW_CACHE") or pooch.os_cache("fourinarow")
    downloader = None if "://" in base_url else _copy_local_file
    try:
        path = pooch.retrieve(
            f"{base_url}/{filename}", f"sha256:{sha256}", filename, cache_directory, downloader=downloader
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot download {filename} from {base_url}: {error}\n"
            f"To use another URL or a directory, run: fourinarow download {name} --mirror LOCATION"
        ) from None
    return Path(path)


def resolve_source_path(source: str | os.PathLike[str]) -> Path:
    """Return the path of `source`, which is downloaded if it has the form `public:NAME` and is not a file's name."""
    path = Path(source)
    if str(source).startswith(PUBLIC_PREFIX) and not path.exists():
        return download(str(source).removeprefix(PUBLIC_PREFIX))
    return path


def _copy_local_file(source: str, destination: str, _pooch: object) -> None:
    """Implement pooch's downloader interface for a mirror that is a directory."""
    shutil.copyfile(source, destination)
