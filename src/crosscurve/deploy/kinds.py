"""The classes that a saved model may hold, by their stored names.

Files keep these names and the classes' field names for ever. A class that moves changes only its
place here, and a new field needs a default.
"""

_IN_LEARNERS = {
    "bayes_net": "bayes_net.BayesNetFits",
    "calibrator": "recalibration.Calibrator",
    "counted": "counted.CountedFits",
    "descent": "descent.DescentFits",
    "encoding": "covariance.Encoding",
    "equal_priors": "balance.EqualPriors",
    "gaussian": "gaussian.GaussianFits",
    "graph": "network.Graph",
    "indicators": "indicators.IndicatorFits",
    "interactions": "interactions.InteractionFits",
    "linear": "linear.LinearFits",
    "mapped": "features.MappedFits",
    "naive_bayes": "naive_bayes.NaiveBayesFits",
    "network": "network.Network",
    "networks": "network.NetworkFits",
    "one_vs_rest": "logistic.OneVsRest",
    "outside": "outside.FittedOutside",
    "polynomial": "features.Polynomial",
    "rbf": "features.Rbf",
    "recalibrated": "recalibration.RecalibratedFits",
    "rowwise": "rowwise.RowwiseFits",
    "scaling": "features.Scaling",
    "states": "states.States",
    "terms": "interactions.Terms",
}
KINDS = {name: f"crosscurve.learners.{place}" for name, place in _IN_LEARNERS.items()}
