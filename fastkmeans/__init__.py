"""Fast, exact k-means for the CPU, with scikit-learn's interface."""
