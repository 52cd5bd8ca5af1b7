"""Reading what a block has stored, to plan the rest, without holding its finished trials."""

from collections.abc import Iterator

from fsdask.archive.log.state import LogState
from fsdask.archive.parts import results_owner
from fsdask.plan import Block
from fsdask.record_columns import Columns, decode_records, decode_rows
from fsdask.records import BULKY_FIELDS, Record, Records, SelectionRecord


def stored_work(log: LogState, block: Block, failures: bool = True) -> Records:
    """A block's records without their bulky fields, and without failures if those are to be redone.

    Nearly every trial lies whole in one part. Of such a trial, only the split's key is kept.
    """
    # The block's own strings, so that no others are held.
    unseen = {each.split.key: each.split.key for each in block.positions}
    finished: set[str] = set()
    unfinished: set[str] = set()
    records: list[Record] = list(log.effects(block.data_key)) if block.measures_effects else []
    for part in log.read(results_owner(*block.key)):
        columns = {name: part[name] for name in part if _is_needed(name)}
        # The oldest success is the one that counts, so later parts cannot undo a finished trial.
        finished.update(unseen.pop(key) for key in _finished_in(columns, block) if key in unseen)
        splits = {*_values(columns, "selections.split"), *_values(columns, "scores.split")}
        unfinished.update(unseen.pop(key) for key in splits if key in unseen)
        if not unfinished.isdisjoint(splits):
            records += (each for each in decode_records(columns) if each.split in unfinished)
    kept = (each for each in records if failures or not each.error)
    return Records(kept, block.algorithm.nested, finished)


def _is_needed(column: str) -> bool:
    _, _, field = column.removesuffix(".lengths").partition(".")
    return bool(field) and field not in BULKY_FIELDS


def _values(columns: Columns, name: str) -> list[str | int]:
    return columns[name].tolist() if name in columns else []


def _finished_in(columns: Columns, block: Block) -> Iterator[str]:
    """The splits for which one part has a good selection and good scores at every k."""
    fields = ("split", "k", "classifier", "fingerprint", "error")
    scores = set(zip(*(_values(columns, f"scores.{name}") for name in fields), strict=True))
    selections = decode_rows("selections", SelectionRecord, columns)
    chosen = Records(selections, block.algorithm.nested)
    for split in {each.split for each in selections}:
        if all(_is_finished(chosen.selection(split, k), k, block, scores) for k in block.sizes):
            yield split


def _is_finished(
    selection: SelectionRecord | None, k: int, block: Block, scores: set[tuple[str | int, ...]]
) -> bool:
    if selection is None or selection.error:
        return False
    if selection.split == block.reference.split.key:
        return True
    fingerprint = selection.fingerprint(k)
    return all((selection.split, k, model, fingerprint, "") in scores for model in block.models)
