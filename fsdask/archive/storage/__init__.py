"""Reading and creating an archive's files, in a folder or in an object store."""
