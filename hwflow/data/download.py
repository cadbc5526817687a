"""Fetches MNIST and Fashion-MNIST into the cache, once, and checks them."""

from dataclasses import dataclass
from pathlib import Path

from hwflow.basics.download import fetch
from hwflow.basics.store import Store, cache_folder
from hwflow.data.idx import FILES

_REMEDY = "set data.mirror to another host, or data.path to a folder with the four IDX files"


@dataclass(frozen=True)
class Published:
    address: str
    sha256: tuple[str, ...]  # of each of FILES, unpacked


PUBLISHED = {
    # The Common Visual Data Foundation hosts MNIST for its authors, whose own site is unreliable.
    "mnist": Published(
        "https://storage.googleapis.com/cvdf-datasets/mnist",
        (
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ),
    ),
    "fashion-mnist": Published(
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
        (
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ),
    ),
}


def download(name: str, mirror: str | None) -> Path:
    """The cache's folder of IDX files for a published data set."""
    published = PUBLISHED[name]
    address = (mirror or published.address).rstrip("/")

    def fill(folder: Path) -> None:
        for file, sha256 in zip(FILES, published.sha256, strict=True):
            (folder / file).write_bytes(fetch(f"{address}/{file}.gz", sha256, _REMEDY))

    return Store(cache_folder() / "data").obtain(name, published.sha256, fill)
