"""Prometheus figures for the queue. They come from the database, so every process of a service gives the same."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector

from fitserve.errors import Unavailable
from fitserve.schemas.jobs import State
from fitserve.store import Store, statistics


class JobMetrics(Collector):
    def __init__(self, store: Store) -> None:
        self.store = store

    def collect(self) -> Iterator[Metric]:
        try:
            with self.store.read() as tx:
                groups, failures = statistics.job_groups(tx), statistics.failures(tx)
                waited, stored = statistics.longest_wait_s(tx), statistics.stored(tx)
        except Unavailable:
            groups = None
        yield GaugeMetricFamily("fitserve_database_up", "Whether the database answers.", groups is not None)
        if groups is None:
            return
        states = Counter(dict.fromkeys(get_args(State), 0))
        seconds = SummaryMetricFamily("fitserve_job_seconds", "Running time of ended jobs.", labels=["kind", "state"])
        for group in groups:
            states[group.state] += group.jobs
            if group.timed:
                seconds.add_metric([group.kind, group.state], group.timed, group.seconds)
        yield seconds
        yield labelled(GaugeMetricFamily("fitserve_jobs", "Jobs in each state.", labels=["state"]), states)
        yield labelled(CounterMetricFamily("fitserve_job_failures", "Failed jobs.", labels=["code"]), failures)
        yield labelled(GaugeMetricFamily("fitserve_versions", "Stored versions.", labels=["of"]), stored)
        yield GaugeMetricFamily("fitserve_queue_wait_seconds", "Age of the oldest queued job.", waited)
        restarts = sum(group.restarts for group in groups)
        yield CounterMetricFamily("fitserve_job_restarts", "Attempts after a job's first.", restarts)


def labelled(family: GaugeMetricFamily | CounterMetricFamily, counts: dict[str, int]) -> Metric:
    for label, number in counts.items():
        family.add_metric([label], number)
    return family
