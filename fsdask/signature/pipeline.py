"""Applying a signature's preprocessing and model, by the same calls as a trial makes."""

from typing import Any

import numpy as np

from fsdask.arrays import Floats, Labels, Matrix, Texts, dense
from fsdask.errors import SignatureError
from fsdask.models import MODELS, Model
from fsdask.preprocessing import STEPS, Step, apply_steps
from fsdask.preprocessing.covariates import Covariates, apply_covariates
from fsdask.preprocessing.one_hot import apply_one_hot
from fsdask.registry import Registry
from fsdask.signature.document import Document, Fitted, Term, as_arrays


class Pipeline:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._steps = [Step(_kind(STEPS, each), each.params) for each in document.preprocessing]
        self._states = [as_arrays(each.state) for each in document.preprocessing]
        self._one_hot = as_arrays(document.one_hot)
        self._model = Model(_kind(MODELS, document.model), document.model.params)
        self._model_state = as_arrays(document.model.state)

        names = np.array(document.inputs, dtype=object)
        for state in self._states:
            names = names[state.get("kept", slice(None))]
        self._among_outputs = _positions(document.features, names.tolist())
        among_inputs = np.array(_positions(document.features, document.inputs))
        self.input_of_term = among_inputs[self._one_hot["origin"]]  # for the features' terms

    @property
    def batches(self) -> set[str] | None:
        """The batches that its steps can correct, or None if none of them does that."""
        known = [set(each["batches"].tolist()) for each in self._states if "batches" in each]
        return set.intersection(*known) if known else None

    def terms(self, X: Matrix, batch: Texts | None, covariates: Covariates) -> Matrix:
        """The model's inputs: the features after preprocessing, and then the covariates."""
        names = np.array(self._document.inputs, dtype=object)
        outputs = apply_steps(self._steps, self._states, X, feature_names=names, batch=batch)
        features = apply_one_hot(self._one_hot, dense(outputs[:, self._among_outputs]))
        encoded = apply_covariates(self._document.covariates, covariates, len(features))
        return np.hstack([features, encoded])

    def predict(self, terms: Matrix) -> tuple[Labels, Matrix, Floats | None]:
        """The classes, the model's own scores, and of two classes the calibrated log odds."""
        document = self._document
        predictions, scores = self._model.apply(self._model_state, terms)
        if document.calibration is None or document.threshold is None:
            return predictions, scores, None
        positive = document.outcome.classes.index(document.outcome.positive or "")
        if document.equations:
            [equation] = document.equations
            log_odds = equation.intercept + np.sum(terms * equation.coefficients, axis=1)
        else:
            line = document.calibration
            log_odds = line.intercept + line.slope * scores[:, positive]
        if document.threshold_was_given:
            is_positive = log_odds > np.log(document.threshold / (1 - document.threshold))
            predictions = np.where(is_positive, positive, 1 - positive)
        return predictions, scores, log_odds

    def covariates_only(self, terms: Matrix) -> list[Matrix]:
        """The probability of each class, by each model that has the covariates alone."""
        n_own = len(self.input_of_term)
        found = []
        for each in self._document.covariates_only:
            X = with_squared(terms[:, n_own:], self._document.terms[n_own:], each.squared)
            model = Model(_kind(MODELS, each.model), each.model.params)
            found.append(model.apply(as_arrays(each.model.state), X)[1])
        return found


def with_squared(X: Matrix, terms: list[Term], squared: list[int]) -> Matrix:
    squares = (((X[:, at] - terms[at].mean) / terms[at].sd) ** 2 for at in squared)
    return np.column_stack([X, *squares])


def _positions(wanted: list[str], names: list[str]) -> list[int]:
    position = {name: at for at, name in enumerate(names)}
    return [position[name] for name in wanted]


def _kind(registry: Registry[Any], fitted: Fitted) -> Any:
    if fitted.name not in registry or registry[fitted.name].version < fitted.version:
        raise SignatureError(
            f"the signature uses version {fitted.version} of {fitted.name!r}, which needs a newer "
            "fsdask. Upgrade fsdask."
        )
    return registry[fitted.name]
