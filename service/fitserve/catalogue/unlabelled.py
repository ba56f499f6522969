"""What the entries of the tasks without a target share."""

from fitserve.catalogue.params import Choice, Param

CLUSTERING, ANOMALY_DETECTION = "clustering", "anomaly_detection"
REDUCTION, ASSOCIATION_RULES = "reduction", "association_rules"

DISTANCE = Param(Choice("euclidean", "manhattan", "chebyshev", "cosine"), "euclidean")
