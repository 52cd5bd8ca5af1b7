"""Writing the studies behind an archive to a folder, from which anyone can run them again."""
