"""The manifest with which a profile predicts a loop's transfers, before any pass has run."""

from dataclasses import replace

from cgra.dfg.graph import Dfg
from cgra.dfg.manifest import Manifest, manifest_of
from cgra.lower.pieces import mark_range
from cgra.lower.prepare import prepare
from cgra.lower.regions.placing import place_in_regions
from cgra.lower.remembering import remembered
from cgra.models.fabric import Fabric


@remembered
def profiled_manifest(source: Dfg, fabric: Fabric) -> Manifest:
    """Passes change the order and the number of accesses, but hardly the bytes that they touch."""
    manifest = manifest_of(source)
    if not fabric.has_scratchpad:
        return manifest
    # A stand-in cannot tell in which piece an exit is taken, so such a loop counts as uncut.
    prepared = replace(prepare(source, fabric), speculative=True)
    placed = place_in_regions(mark_range(prepared, fabric), fabric)
    return replace(manifest, regions=placed.regions or manifest.regions, counts=placed.counts)
