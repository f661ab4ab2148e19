"""Each job on each workload, beside every peer that is installed. No timing is asserted."""

import numpy as np
import peers
import pytest
import workloads

ROUND_SECONDS = 0.5


@pytest.mark.parametrize("library", peers.INSTALLED)
@pytest.mark.parametrize("job", peers.JOBS)
@pytest.mark.parametrize("workload", workloads.WORKLOADS)
def test_speed(benchmark, workload, job, library):
    X, k = workloads.load(workload), workloads.WORKLOADS[workload].k
    call = peers.INSTALLED[library](job, X, peers.starting_centers(X, k))
    if call is None:
        pytest.skip("not a job for this library")
    peers.let_threads_sleep()
    benchmark.group = f"{list(workloads.WORKLOADS).index(workload) + 1}. {workload}: {job}"
    benchmark.extra_info.update(
        workload=f"{workload}, {X.shape[0]:,} x {X.shape[1]:,}, k={k}", job=job, library=library
    )
    rounds = int(np.clip(ROUND_SECONDS / peers.seconds(call, 1e-9), 1, 200))
    result = benchmark.pedantic(call, rounds=rounds)
    labels = result[1] if library == "faiss" else getattr(result, "labels_", result)
    assert len(labels) == X.shape[0]
    assert len(np.unique(labels)) > k // 2
