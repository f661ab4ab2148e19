"""scikit-learn's interface to the engine: parameters, validation and fitted attributes."""
