"""The rows that the stored files were made from. Changing them would orphan those files."""

import numpy as np
from scipy import sparse

CORNERS = np.array([[0.0, 0.0], [20.0, 0.0], [0.0, 20.0]])
SPARSE_WIDTH = 17_000  # with three centres, enough for a stream to keep its sparse form


def dense_batch(number):
    return np.tile(CORNERS, (10, 1)) + np.random.RandomState(number).uniform(-1, 1, (30, 2))


def sparse_batch(number):
    """Three topics, each with two words of its own and one of a few rare ones."""
    random, topics = np.random.RandomState(number), np.arange(30) % 3
    columns = np.column_stack([2 * topics, 2 * topics + 1, random.randint(6, 40, 30)])
    values = random.uniform(1, 2, columns.shape)
    return sparse.csr_array((values.ravel(), columns.ravel(), range(0, 91, 3)), (30, SPARSE_WIDTH))


def customers():
    """A table with a long tail, a missing cell and a category."""
    X = dense_batch(0)
    X[4, 1] = np.nan
    return {"spend": 1.5 ** np.arange(30), "age": X[:, 1] + 30, "plan": [*"abb"] * 10}
