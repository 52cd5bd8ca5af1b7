"""What a run does last, whether it ran a study or looked after the archive."""

from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.state import LogState
from fsdask.archive.published.publisher import Publisher
from fsdask.archive.published.root import is_published
from fsdask.archive.repacking import tidy


def needs_publishing(log: LogState) -> bool:
    """Whether results.zarr lags, or a run that has stopped may have left old chunks in it."""
    return not is_published(log) or not all(run.is_alive() for run in log.runs_in_doubt().values())


def resumed_publisher(log: LogState) -> Publisher:
    publisher = Publisher(log.storage)
    publisher.resume()
    return publisher


def publish_and_end(appender: LogAppender, publisher: Publisher) -> None:
    """Bring results.zarr up to date, and log that the run has ended."""
    appender.log.refresh()
    others = appender.log.runs_in_doubt()
    others.pop(appender.run, None)
    stopped = [run for run, activity in others.items() if not activity.is_alive()]
    since = min((activity.publishes_from or 0 for activity in others.values()), default=None)
    is_up_to_date = publisher.finish(since)
    tidy(appender)
    appender.end(settles=stopped if is_up_to_date else None)
