"""A whole fit on rows in blocks."""

from numpy.random import RandomState

from fastkmeans.engine.blocks.assigner import BlockAssigner
from fastkmeans.engine.blocks.block import Blocks
from fastkmeans.engine.blocks.mapped import MappedRows
from fastkmeans.engine.blocks.same_seeds import SameSeeder
from fastkmeans.engine.blocks.sampling import SampleSeeder
from fastkmeans.engine.fit import (
    Clustering,
    Listener,
    Settings,
    improving_runs,
    refine,
    require_room_for_centers,
)
from fastkmeans.engine.types import Doubles


def fit_blocks(
    blocks: Blocks,
    settings: Settings,
    random: RandomState,
    listener: Listener | None = None,
    same_seeds: bool = False,
) -> Clustering:
    """With `same_seeds`, a memory map starts where it would in memory, at a pass a centre."""
    require_room_for_centers(settings.n_clusters, blocks.n_features)
    seeding = SameSeeder if same_seeds and isinstance(blocks, MappedRows) else SampleSeeder
    assigner, seeder, init = BlockAssigner(blocks), seeding(blocks, settings, random), settings.init

    def seed() -> Doubles:
        return seeder.seed(init) if isinstance(init, str) else blocks.as_centers(init())

    def repeats_best() -> bool:
        return assigner.summary.fingerprint() == summary.fingerprint()

    for _, outcome in improving_runs(assigner, settings, seed, repeats_best, listener):
        step, n_iter, summary = outcome.step, outcome.n_iter, assigner.summary
    if settings.refine:
        step = refine(assigner, step.centers, step.inertia, settings, listener) or step
    centers, labels = step.centers, blocks.nearest(step.centers)
    return Clustering(centers.astype(blocks.dtype), labels, step.inertia, n_iter, step.n_empty)
