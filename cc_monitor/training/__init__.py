"""Making model folders: `train` from labelled frames, `fit` from unlabelled drives."""
