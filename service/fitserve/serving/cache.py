"""Loaded models, within a budget of bytes."""

import threading
import time
from collections.abc import Callable
from weakref import WeakValueDictionary

from fitserve.serving import metrics
from fitserve.serving.package import Package
from fitserve.serving.predictor import Predictor


class ModelCache:
    """The least recently used go first. The latest always stays, even where it alone is over the budget."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self.loaded: dict[str, Predictor] = {}
        """By `name:version`."""
        self.used: dict[str, float] = {}
        self.lock = threading.Lock()
        self.loading: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()

    def get(self, ref: str) -> Predictor | None:
        """Never waits."""
        if (model := self.loaded.get(ref)) is not None:
            self.used[ref] = time.monotonic()
        return model

    def load(self, package: Package) -> Predictor:
        """Requests for one model share one load, and do not hold up those for another."""
        with self.lock:
            turn = self.loading.setdefault(package.ref, threading.Semaphore())
        with turn:
            if (model := self.get(package.ref)) is None:
                model = Predictor(package, metrics.PREDICTED_ROWS.labels(package.ref.partition(":")[0]).inc)
                metrics.LOADS.inc()
                with self.lock:
                    self.loaded[model.ref], self.used[model.ref] = model, time.monotonic()
                self.trim()
        return model

    def drop(self, unwanted: Callable[[Predictor], bool]) -> None:
        for model in filter(unwanted, list(self.loaded.values())):
            with self.lock:
                self.loaded.pop(model.ref, None)
                self.used.pop(model.ref, None)

    def trim(self) -> None:
        with self.lock:
            sizes = {ref: model.size() for ref, model in self.loaded.items()}
            held = sum(sizes.values())
            for ref in sorted(sizes, key=self.used.__getitem__)[:-1]:
                if held <= self.most_bytes:
                    break
                held -= sizes[ref]
                del self.loaded[ref], self.used[ref]
                metrics.EVICTIONS.inc()
            metrics.LOADED.set(len(self.loaded))
            metrics.LOADED_BYTES.set(held)
