"""k-means on validated arrays, with NumPy and the kernels alone: it never imports scikit-learn."""
