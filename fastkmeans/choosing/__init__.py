"""Choosing the number of clusters."""

from fastkmeans.choosing.choose import Choice, choose_k

__all__ = ["Choice", "choose_k"]
