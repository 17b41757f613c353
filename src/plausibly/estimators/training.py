"""Training a copy of a model on some of the rows, with the fit parameters that are meant for it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from plausibly._inputs.frames import row_count
from plausibly.estimators.folds import is_listed, take_rows
from plausibly.estimators.outputs import Member
from plausibly.estimators.protocols import FitParameters, Model, Rows
from plausibly.estimators.renumbered import ready_for

SHARED_PARAMETERS = ("sample_weight", "cat_features", "categorical_feature", "feature_name")
"""Fit parameters that describe X. Others, such as ``eval_set``, speak of y and not of errors."""
_PREFIX = "scale_estimator__"


def fitted_copy(estimator: Model, X: Rows, y: Rows, parameters: FitParameters) -> Model:
    """Return a clone of the estimator, fitted."""
    model = ready_for(clone(estimator, safe=False), y)
    model.fit(X, y, **parameters)
    return model


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """X and y as they came, with all that goes with them.

    Attributes
    ----------
    parameters
        The arguments for each model's ``fit``, by the name of the option that holds the model.
    pairwise
        Whether X is a precomputed kernel, and so has a column for each row.
    """

    X: Rows
    y: Rows
    groups: Rows | None
    parameters: Mapping[str, FitParameters]
    pairwise: bool

    def take(self, rows: np.ndarray) -> Self:
        """Return these rows, cutting every argument that has an entry for each."""
        X, count = take_rows(self.X, rows), row_count(self.y)

        def cut(value: object) -> object:
            return (
                take_rows(value, rows) if is_listed(value) and row_count(value) == count else value
            )

        return replace(
            self,
            X=_safe_indexing(X, rows, axis=1) if self.pairwise else X,
            y=take_rows(self.y, rows),
            groups=None if self.groups is None else take_rows(self.groups, rows),
            parameters={
                model: {name: cut(value) for name, value in parameters.items()}
                for model, parameters in self.parameters.items()
            },
        )

    def train(self, estimator: Model, rows: np.ndarray) -> Member:
        """Fit a copy of the main estimator on these rows."""
        part = self.take(rows)
        model = fitted_copy(estimator, part.X, part.y, part.parameters["estimator"])
        return Member(model, rows if self.pairwise else None)


def fit_router(owner: object, models: Mapping[str, Model]) -> MetadataRouter:
    """Return a router that sends each model's ``fit`` what it requests of the owner's."""
    mapping = MethodMapping().add(caller="fit", callee="fit")
    return MetadataRouter(owner=type(owner).__name__).add(method_mapping=mapping, **models)


def parameters_by_model(
    owner: object, models: Mapping[str, Model], parameters: FitParameters, groups: Rows | None
) -> dict[str, FitParameters]:
    """Return the arguments for each model's ``fit``: under metadata routing, those it requests."""
    if not get_config()["enable_metadata_routing"]:
        shares = _divided(models, parameters)
        return {name: _addressed(model, shares[name], groups) for name, model in models.items()}
    offered = parameters if groups is None else {**parameters, "groups": groups}
    routes = process_routing(owner, "fit", **offered)
    return {name: routes[name]["fit"] for name in models}


def _divided(models: Mapping[str, Model], parameters: FitParameters) -> dict[str, FitParameters]:
    """Give every model all parameters, but a scale estimator only its own and those about X."""
    if "scale_estimator" not in models:
        return dict.fromkeys(models, parameters)
    main = {name: value for name, value in parameters.items() if not name.startswith(_PREFIX)}
    own = {name.removeprefix(_PREFIX): parameters[name] for name in parameters if name not in main}
    last = _last_step(models["scale_estimator"])
    taken = [name for name in SHARED_PARAMETERS if name in main and has_fit_parameter(last, name)]
    return {"estimator": main, "scale_estimator": {name: main[name] for name in taken} | own}


def _addressed(model: Model, parameters: FitParameters, groups: Rows | None) -> FitParameters:
    """Send a pipeline's last step the arguments that name no step, and groups if it uses them."""
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        plain = {name: value for name, value in parameters.items() if "__" not in name}
        named = {name: value for name, value in parameters.items() if name not in plain}
        inner = _addressed(last, plain, groups)
        return {f"{step}__{name}": value for name, value in inner.items()} | named
    if groups is None:
        return parameters
    splitter = get_routing_for_object(getattr(model, "cv", None))
    if splitter.consumes("split", ["groups"]) or has_fit_parameter(model, "groups"):
        return {**parameters, "groups": groups}
    return parameters


def _last_step(model: Model) -> Model:
    """Return the model at the end of a pipeline, or else the model itself."""
    return _last_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model
