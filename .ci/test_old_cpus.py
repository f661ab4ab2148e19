"""On CPUs that QEMU plays, the right target is chosen, and it runs."""

import subprocess
import sys

import pytest

PROGRAM = """
import numpy as np
import fastkmeans
import fastkmeans.files.parquet

for n_features in (2, 200):
    X = np.random.default_rng(0).normal(size=(2000, n_features))
    model = fastkmeans.KMeans(40, random_state=0, max_iter=5).fit(X)
    nearest = ((X[:, None] - model.cluster_centers_) ** 2).sum(axis=2).argmin(axis=1)
    assert (model.labels_ == nearest).all()
fastkmeans.show_versions()
"""


@pytest.mark.parametrize(
    ("cpu", "targets"),
    [
        ("Nehalem", "baseline"),  # no AVX
        ("SandyBridge", "baseline"),  # AVX alone
        ("Haswell,-bmi2", "baseline"),
        ("Haswell,-xsave", "baseline"),  # the operating system cannot save the wide registers
        ("Haswell", "avx2, baseline"),
    ],
)
def test_cpu(cpu, targets):
    command = ["qemu-x86_64", "-cpu", cpu, sys.executable, "-c", PROGRAM]
    assert f"usable targets: {targets}" in subprocess.check_output(command, text=True)
