"""The steps from a file, array or data frame to a `Dataset`."""
