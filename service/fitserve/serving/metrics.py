"""What is counted for Prometheus. With several workers, the library keeps the counts in files and adds them up."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

disable_created_metrics()
OWN = CollectorRegistry()
REQUEST_SECONDS = Histogram(
    "fitserve_request_seconds",
    "Time from a request's headers to the end of its reply.",
    ["method", "route", "status"],
    registry=OWN,
    buckets=(0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 120),
)
PREDICTED_ROWS = Counter("fitserve_predicted_rows", "Rows answered, by model name.", ["model"], registry=OWN)
LOADS = Counter("fitserve_model_loads", "Models read from storage.", registry=OWN)
EVICTIONS = Counter("fitserve_model_evictions", "Models unloaded to make room.", registry=OWN)
LOADED = Gauge("fitserve_loaded_models", "Models in memory.", registry=OWN, multiprocess_mode="livesum")
LOADED_BYTES = Gauge("fitserve_loaded_model_bytes", "Their estimated size.", registry=OWN, multiprocess_mode="livesum")


@cache
def of_all_workers() -> Collector:
    return MultiProcessCollector(None) if "PROMETHEUS_MULTIPROC_DIR" in os.environ else OWN
