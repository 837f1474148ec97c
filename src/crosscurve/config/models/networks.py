"""The options of the Bayesian network classifiers."""

from crosscurve.config.spec import Family, LearnerSpec


class TanSpec(LearnerSpec):
    module = "crosscurve.learners.tan"

    family: Family = "generative"


class BayesNetSpec(LearnerSpec):
    module = "crosscurve.learners.bayes_net"

    family: Family = "generative"
