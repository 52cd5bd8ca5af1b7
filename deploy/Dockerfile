# One image for the scheduler, the workers and the client. From the root of the checkout:
#   docker build --file deploy/Dockerfile --tag fsdask:local .
FROM python:3.11-slim

WORKDIR /src
COPY pyproject.toml README.md constraints.txt ./
COPY fsdask fsdask
RUN pip install --no-cache-dir --constraint constraints.txt ".[all]"

# The home holds Numba's cache and downloads. A new volume at /archives takes that folder's owner.
RUN useradd --create-home --uid 1000 fsdask && install --directory --owner fsdask /archives
# A number, since Kubernetes cannot tell that a name is not root.
USER 1000
WORKDIR /home/fsdask
CMD ["fsdask", "--help"]
