"""Weather and sensor faults, for training and evaluation alike."""
