"""Running users' code in a child process, so that a crash cannot end a worker."""
