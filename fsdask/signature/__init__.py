"""A feature list with its fitted preprocessing and model, for use on new samples."""
