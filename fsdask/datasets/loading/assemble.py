"""The last step of loading: apply the options that all sources share, and make the `Dataset`."""

from dataclasses import replace
from typing import Any

import numpy as np

from fsdask.arrays import Floats, Mask, Texts, is_sparse
from fsdask.datasets.checks.labels_and_groups import checked_groups, class_named
from fsdask.datasets.dataset import Dataset
from fsdask.datasets.loading.annotations import sample_table
from fsdask.datasets.loading.chosen_names import choose
from fsdask.datasets.loading.covariates import (
    check_covariate,
    feature_as_column,
    in_brief,
    read_covariate,
)
from fsdask.datasets.loading.outcomes import Outcome, read_outcome
from fsdask.datasets.loading.raw import Column, Fields, Levels, RawData
from fsdask.datasets.options import Options
from fsdask.datasets.text.names_as_text import as_text, distinct
from fsdask.datasets.text.parse_numbers import missing_numbers
from fsdask.errors import DataError, listed, unknown_name


def assemble(raw: RawData, options: Options, sheet: Fields | None = None) -> Dataset:
    """Make the `Dataset`, after `without_dropped`. Samples without ids are numbered from 0."""
    raw = _with_named_covariates(raw, options, sheet)
    n_samples, n_features = raw.X.shape
    roles = raw.roles | {
        role: _field(raw.fields, sheet, name, role) for role, name in options.roles.items()
    }
    outcome = _outcome(roles.pop("target", None), roles.pop("event", None), raw, options)
    target, rows = outcome.target, outcome.rows
    ids = raw.ids or Column(np.arange(n_samples).astype(str).astype(object), str)
    reading = raw.reading | outcome.reading
    names = distinct(raw.feature_names)
    renamed = [new for new, old in zip(names, raw.feature_names, strict=True) if new != old]
    if renamed:
        reading["repeated names"] = f"numbered in the order of the source: {listed(renamed)}"
    sample_ids = checked_ids(ids.take(rows))
    by_role = {role: checked_groups(column.take(rows), role) for role, column in roles.items()}
    annotations = [each.take(rows) for each in raw.annotations]
    covariates = {}
    for name, column in raw.covariates.items():
        if name == options.batch:
            covariates[name] = by_role["batch"]
            continue
        covariates[name] = read_covariate(name, column.take(rows), options)
        # Samples that are only to be predicted may be few, or lack a covariate.
        if target.labelled.any():
            check_covariate(name, covariates[name], column.take(rows), options)
    if covariates:
        reading["covariates"] = in_brief(covariates)
    positive = (
        None
        if options.positive is None
        else class_named(options.positive, target.classes, "positive")
    )

    X = raw.X if len(rows) == n_samples else raw.X[rows]
    categorical = np.zeros(n_features, dtype=bool)
    categorical[list(raw.levels)] = True
    _mark_missing(X, categorical, options)
    levels = {**raw.levels, **_code_named_features(X, raw, options)}
    categorical[list(levels)] = True
    return Dataset(
        X=X,
        y=target.y,
        classes=target.classes,
        horizon=target.horizon,
        event_coding=outcome.event_coding,
        feature_names=names,
        sample_ids=sample_ids,
        categorical=categorical,
        annotations=by_role,
        positive=positive,
        reading=reading,
        levels={names[at]: tuple(levels[at]) for at in sorted(levels)},
        sample_table=sample_table(sample_ids, by_role, covariates, annotations, options),
        covariates=tuple(covariates),
    )


def _outcome(
    labels: Column | None, events: Column | None, raw: RawData, options: Options
) -> Outcome:
    if labels and "target" in options.roles and not any(labels.texts):
        raise DataError(
            f"{labels.place(0)}: this label is empty, and so is every other. Name another target, "
            "or set target = false if there are no labels."
        )
    if labels is None or options.target is False:
        if events or options.task not in (None, "classification"):
            option = "event" if events else "task"
            raise DataError(f"{option} is given, but no target. Give that too, or remove {option}.")
        labels = Column(np.full(raw.X.shape[0], "", dtype=object), str)
    return read_outcome(labels, events, options, raw.known)


def _with_named_covariates(raw: RawData, options: Options, sheet: Fields | None) -> RawData:
    """Find the columns that `covariates` names. Any that is still a feature ceases to be one."""
    covariates = dict(raw.covariates)
    fields = {*raw.fields.names, *(sheet.names if sheet else ())}
    features = []
    for name in dict.fromkeys(options.covariates):
        if name not in fields and name in raw.feature_names:
            covariates[name] = feature_as_column(raw, name)
            features.append(name)
        elif fields:
            covariates[name] = _field(raw.fields, sheet, name, "covariates")
        else:
            problem = unknown_name("feature", name, raw.feature_names)
            raise DataError(f"{raw.source}: covariates: {problem}")
    if len(features) == raw.X.shape[1]:
        raise DataError(f"{raw.source}: covariates leaves no features. Name fewer.")
    return without_dropped(replace(raw, covariates=covariates), Options(drop=tuple(features)))


def without_dropped(raw: RawData, options: Options) -> RawData:
    """Apply `features`, `samples` and `drop`. A reader of text has done so before parsing."""
    drop = tuple(name for name in options.drop if name not in raw.dropped)
    if not drop and options.features is None and options.samples is None:
        return raw
    numbered = distinct(raw.feature_names)
    ids = raw.ids.texts if raw.ids else ()
    others = {*raw.fields.names, *raw.dropped, *set(drop).intersection(numbered)}
    choice = choose(raw.source, replace(options, drop=drop), raw.feature_names, ids, others)
    unknown = sorted(set(drop) - choice.dropped)
    if unknown:
        problem = unknown_name("feature or sample", unknown[0], numbered)
        raise DataError(f"{raw.source}: drop: {problem}")
    columns = [at for at in choice.columns if numbered[at] not in choice.dropped_features]
    rows = np.array(choice.rows) if raw.ids else np.arange(raw.X.shape[0])
    if not columns:
        raise DataError(f"{raw.source}: drop leaves no features. Name fewer.")
    if (len(rows), len(columns)) == raw.X.shape:
        return raw
    X = raw.X[rows][:, columns]
    return replace(
        raw,
        X=X.sorted_indices() if is_sparse(X) else np.ascontiguousarray(X),
        feature_names=numbered[columns].tolist(),
        levels={new: raw.levels[old] for new, old in enumerate(columns) if old in raw.levels},
        annotations=[each.take(rows) for each in raw.annotations],
        fields=raw.fields.take(rows),
        ids=raw.ids and raw.ids.take(rows),
        roles={role: column.take(rows) for role, column in raw.roles.items()},
        covariates={name: column.take(rows) for name, column in raw.covariates.items()},
    )


def checked_ids(ids: Column) -> Texts:
    seen: set[str] = set()
    for row, text in enumerate(ids.texts):
        if not text:
            raise DataError(f"{ids.place(row)}: the sample id is missing. Fill it in.")
        if text in seen:
            raise DataError(
                f"{ids.place(row)}: the sample id {text!r} is repeated. Give each sample its own "
                "id. If each row holds one feature of a sample, set layout to 'long', and name its "
                "three columns. If these are not sample ids, name them as groups or in drop, or "
                "set id_column = false if they are a feature."
            )
        seen.add(text)
    return ids.texts


def _field(own: Fields, sheet: Fields | None, name: str, option: str) -> Column:
    """The column called `name`, from the data or the sheet. If both have it, they must agree."""
    if sheet and name not in own.names:
        return sheet.column(name, option)
    column = own.column(name, option)
    if sheet and name in sheet.names:
        other = sheet.column(name, option)
        for row, (here, there) in enumerate(zip(column.texts, other.texts, strict=True)):
            if here != there:
                raise DataError(
                    f"{column.place(row)} has {here!r}, but {other.place(row)} has {there!r}. "
                    f"Keep {name!r} in only one of the files."
                )
    return column


def _mark_missing(X: Any, categorical: Mask, options: Options) -> None:
    """Set to NaN, in place, each number in `missing`, however the source spells or stores it."""
    numbers = missing_numbers(options)
    if not numbers:
        return
    if not is_sparse(X):
        X[np.isin(X, numbers) & ~categorical] = np.nan
    elif 0 in numbers:
        raise DataError("missing holds 0, which a sparse matrix does not store. Remove it.")
    else:
        X.data[np.isin(X.data, numbers) & ~categorical[X.indices]] = np.nan


def _code_named_features(X: Any, raw: RawData, options: Options) -> Levels:
    """Turn into codes, in place, the features in `categorical` that the source holds as numbers."""
    named = set(options.categorical).difference(raw.covariates)
    unknown = sorted(named.difference(raw.feature_names))
    if unknown:
        problem = unknown_name("feature", unknown[0], raw.feature_names)
        raise DataError(f"{raw.source}: categorical: {problem}")
    levels = {}
    for at, name in enumerate(raw.feature_names):
        if name not in named or at in raw.levels:
            continue
        if is_sparse(X):
            # The zeros that are not stored must keep the code 0.
            stored = X.indices == at
            codes, names = _as_codes(X.data[stored])
            X.data[stored] = codes + 1
            levels[at] = ["0", *names]
        else:
            X[:, at], levels[at] = _as_codes(X[:, at])
    return levels


def _as_codes(values: Floats) -> tuple[Floats, list[str]]:
    """Codes that number the values from the least, with gaps kept, and each code's value."""
    gaps = np.isnan(values)
    numbers = np.unique(values[~gaps])
    codes = np.where(gaps, np.nan, np.searchsorted(numbers, values))
    return codes, [as_text(number) for number in numbers]
