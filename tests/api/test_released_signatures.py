"""Every call that worked on a release still works. Lines here are added, and never changed."""

import inspect
from math import inf
from operator import attrgetter

import pytest

import fsdask

FACTORY = object()  # the default of a dataclass field that has a factory

# Those of release 9586deb. The keywords that its queries took through `**` are spelt out.
CELLS = "dataset=None, algorithm=None, k=None"
OF_EITHER = "classifier=None, positive=None, against=None, undefined=None, confidence=0.95"
RELEASED = {
    "Dataset": "*, X, y, classes, feature_names, sample_ids, categorical, annotations=FACTORY, "
    "positive=None, reading=FACTORY",
    "FeatureSelector": "selector='f_statistic', *, k=10, params=None, seed=0, unlabelled=None",
    "FeatureSelector.set_params": "self, **params",
    "FeatureSelector.fit": "self, X, y=None, groups=None",
    "NogueiraEstimate.test_above": "self, threshold",
    "NogueiraEstimate.test_against": "self, other",
    "Results": "archive",
    "Results.to_xarray": "self, dataset=None, *, permuted=False",
    "Results.accuracy": f"self, *, {CELLS}, classifier=None",
    "Results.score": f"self, metric, *, {CELLS}, classifier=None, positive=None, pooled=False",
    "Results.roc": f"self, *, {CELLS}, classifier=None, positive=None, pooled=False",
    "Results.stability": f"self, measure, against=None, *, {CELLS}, undefined=None, **options",
    "Results.summary": f"self, name, /, *, {CELLS}, {OF_EITHER}, **options",
    "Results.difference": "self, name, first, second, /, *, dataset=None, k=None, "
    f"{OF_EITHER}, **options",
    "Results.null": f"self, name, /, *, {CELLS}, {OF_EITHER}, **options",
    "Results.features": f"self, {CELLS}, *, threshold=0.7",
    "Results.compare": f"self, *, measure='nogueira', metric=None, {CELLS}, classifier=None, "
    "positive=None, baseline=None, alpha=0.05",
    "Results.status": "self",
    "Selection": "*, features, ranking=None, weights=None, groups=None, error_bound=None",
    "Study": "*, datasets, algorithms, k=(4, 6, 8, 10, 20, 30, 40, 50), "
    "classifiers=('svm', '1nn'), resampling=None, seed=0, keep_rankings=True, timeout=None, "
    "permutations=0, keep_permuted_rankings=False",
    "Study.from_file": "path",
    "format_table": "table, format",
    "inspect_dataset": "data",
    "load_dataset": "source, /, y=None, *, format=None, layout=None, matrix=None, encoding=None, "
    "decimal=None, labels=None, join=None, id_pattern=None, target=None, groups=None, batch=None, "
    "id_column=None, feature_names=None, sample_ids=None, drop=None, categorical=None, "
    "missing=None, classes=None, positive=None",
    "merge": "sources, archive",
    "nogueira_estimate": "selections, /, *, n_features=None, confidence=0.95",
    "open_results": "archive",
    "plot": f"results, figure, path=None, *, {CELLS}, classifier=None, measure='nogueira', "
    "metric=None, positive=None, ax=None",
    "register_measure": "function=None, /, *, name=None, input='sets', pairwise=True, "
    "bounds=(-inf, inf), higher_is_better=True",
    "run": "study, archive, client=None, *, workers=None, cluster=None, fuse=False, replace=(), "
    "retry_failed=False, progress=True",
    "select": "selector, X, y=None, /, *, k, seed=0, **params",
    "stability": "measure, selections, /, *, reference=None, n_features=None, X=None, "
    "similarity=None, k=None, **options",
    "verify": "archive, *, repair=False",
    "write_report": f"results, path, *, {CELLS}, classifier=None, "
    "measure=('nogueira', 'jaccard', 'sim_id', 'sim_m_v'), metric=None, positive=None, "
    "baseline=None, alpha=0.05, title='Feature selection report'",
}


@pytest.mark.parametrize("name", RELEASED)
def test_released_calls_mean_the_same(name):
    function = eval(f"lambda {RELEASED[name]}: None", {"inf": inf, "FACTORY": FACTORY})
    released = inspect.signature(function).parameters
    current = inspect.signature(attrgetter(name)(fsdask)).parameters
    for position, old in enumerate(released.values()):
        new = current[old.name]
        assert new.kind == old.kind
        if old.kind in (old.POSITIONAL_ONLY, old.POSITIONAL_OR_KEYWORD):
            assert list(current)[position] == old.name
        if old.default is FACTORY:
            assert new.default is not new.empty
        elif old.default is not old.empty:
            assert new.default == old.default
    for added in current.keys() - released.keys():
        assert current[added].default is not inspect.Parameter.empty


def test_released_errors_are_still_exported():
    for name in ("ArchiveError", "DataError", "QueryError", "RunError", "StudyError"):
        assert issubclass(getattr(fsdask, name), fsdask.FsdaskError)
    assert issubclass(fsdask.FsdaskWarning, UserWarning)
