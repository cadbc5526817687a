"""From an integer network and its design to RTL."""

import json
import tempfile
from pathlib import Path

from hwflow.compiler.build import GRAPH, LIBRARY, Build, Unit
from hwflow.compiler.child import run_adapter
from hwflow.compiler.library import CORRECTIONS, PORTABILITY, fixed
from hwflow.compiler.top import top_level
from hwflow.hardware.design import Design
from hwflow.hardware.padding import pad_network
from hwflow.network.integer import IntegerNetwork

_TIMEOUT_S = 1800


def compile_network(network: IntegerNetwork, design: Design, folder: Path) -> Build:
    """Fill the empty `folder` with FINN's graph, RTL and memory files, and a top level."""
    folder = folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    units, generated, library = _run_finn(pad_network(network, design), design, folder)
    (folder / LIBRARY).mkdir()
    for path in library:
        (folder / LIBRARY / path.name).write_bytes(fixed(path, CORRECTIONS + PORTABILITY))
    top = f"{Build.top}.v"
    sources = (*(f"{LIBRARY}/{path.name}" for path in library), *generated, top)
    build = Build(folder, design, units, sources)
    (folder / top).write_text(top_level(build))
    build.save()
    return build


def _run_finn(
    padded: IntegerNetwork, design: Design, folder: Path
) -> tuple[tuple[Unit, ...], list[str], list[Path]]:
    """The units, the sources that FINN wrote, and those that it takes from its library."""
    log = folder / "finn.log"
    with tempfile.TemporaryDirectory(prefix="hwflow-finn-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        network_file, design_file = scratch / "network.npz", scratch / "design.json"
        listing_file = scratch / "listing.json"
        padded.save(network_file)
        design_file.write_text(json.dumps(design.to_json()))
        run_adapter(
            "generate",
            [network_file, design_file, listing_file],
            scratch=scratch,
            cwd=folder,
            log=log,
            timeout_s=_TIMEOUT_S,
            products=[listing_file, folder / GRAPH],
        )
        listing = json.loads(listing_file.read_bytes())
    log.unlink()  # it names this machine's folders, and a build must not
    units = tuple(Unit(**unit) for unit in listing["units"])
    return units, listing["generated"], [Path(path) for path in listing["library"]]
