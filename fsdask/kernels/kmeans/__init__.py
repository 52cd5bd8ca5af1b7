"""K-means clustering of features."""
