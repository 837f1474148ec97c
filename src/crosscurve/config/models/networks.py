"""The options of the Bayesian network classifiers."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from crosscurve.config.spec import Family, LearnerSpec

# A table has a cell for each joint state of a column and its parents, so states must be few.
MAX_STATES = 50


class NetworkSpec(LearnerSpec):
    family: Family = "generative"
    # Of each numeric column. None lets them grow with the training rows.
    bins: Annotated[int, Field(ge=2, le=MAX_STATES)] | None = None
    smoothing: Annotated[float, Field(ge=1e-12, le=1e12)] = 1.0


class TanSpec(NetworkSpec):
    module = "crosscurve.learners.tan"


class BayesNetSpec(NetworkSpec):
    module = "crosscurve.learners.bayes_net"

    max_parents: PositiveInt = 3  # the class counts as one
    criterion: Literal["bic", "aic"] = "bic"
