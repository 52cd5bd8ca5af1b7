"""What a run, a merge or a repair does last."""

from fsdask.archive.log.appender import LogAppender
from fsdask.archive.published.publisher import Publisher


def publish_and_end(appender: LogAppender, publisher: Publisher) -> None:
    """Bring results.zarr up to date, and log that the run has ended."""
    appender.log.refresh()
    if publisher.finish(appender.log.in_doubt_since(appender.run)):
        appender.end()
