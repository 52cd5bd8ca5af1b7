"""Choosing the one shard of a job array that publishes results.zarr."""

from fsdask.archive.log.appender import LogAppender
from fsdask.archive.log.entries import Entry
from fsdask.archive.stored_work import stored_work
from fsdask.archive.writer import Writer
from fsdask.plan import Block, Shard, remaining_trials


def is_turn_to_publish(writer: Writer, shard: Shard, blocks: list[Block]) -> bool:
    """Whether a shard has the archive to itself, or all the study's blocks are now complete.

    Each shard asks after storing its last result, so the last to store sees them all.
    """
    log = writer.appender.log
    log.refresh()
    own = [shard.index, shard.count]
    if all(about.get("shard", own) == own for about in log.runs.values()):
        return True
    # The last block is the likeliest to be unfinished.
    trials = (remaining_trials(block, stored_work(log, block)) for block in reversed(blocks))
    return all(next(each, None) is None for each in trials)


def note_publishing(appender: LogAppender) -> None:
    appender.append(lambda: {"publishes": True})


def claim_publishing(appender: LogAppender, shard: Shard) -> bool:
    """Say that this shard will publish, unless another has said so since the last results."""
    log = appender.log
    own = [shard.index, shard.count]

    def claim() -> Entry | None:
        for run, activity in log.live_runs().items():
            # A run of the same shard is one that died, and that this one is taking over from.
            is_sibling = log.runs[run].get("shard", own) != own
            if is_sibling and (activity.publishes_from or 0) > log.last_results:
                return None
        return {"publishes": True}

    return appender.append(claim)
