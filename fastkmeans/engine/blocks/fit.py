"""A whole fit on rows in blocks."""

from dataclasses import replace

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
    require_room_for_centers,
)
from fastkmeans.engine.lloyd import lloyd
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

    if settings.refine:  # the search takes hundreds of passes, so it runs on a sample
        search = replace(settings, init=lambda: step.centers, n_init=1)
        centers = seeder.fit(seeder.sample(step.centers, summary), search)
        refined = lloyd(assigner, centers, settings.max_iter, settings.tol).step
        if refined.inertia < step.inertia:
            step = refined
            if listener:
                listener.refined(step)

    centers, labels = step.centers, blocks.nearest(step.centers)
    return Clustering(centers.astype(blocks.dtype), labels, step.inertia, n_iter, step.n_empty)
