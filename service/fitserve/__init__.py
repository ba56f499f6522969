"""fitserve trains, scores and serves scikit-learn models over HTTP."""

__version__ = "0.1.0"
