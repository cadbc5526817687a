"""Lists and cleans the stage cache."""

from dataclasses import dataclass

from hwflow.basics.store import Store


@dataclass(frozen=True)
class StageUsage:
    stage: str
    entries: int
    megabytes: float


def cache(*stages: str, clean: bool = False) -> list[StageUsage]:
    """What the cache holds of these stages, or of all. With `clean`, what was removed."""
    store, sizes = Store(), dict[str, list[int]]()
    for entry in store.entries():
        if stages and entry.parent.name not in stages:
            continue
        size = sum(file.stat().st_size for file in entry.rglob("*") if file.is_file())
        if not clean or store.remove(entry):
            sizes.setdefault(entry.parent.name, []).append(size)
    return [StageUsage(stage, len(found), sum(found) / 1e6) for stage, found in sizes.items()]
