"""A model whose task kept no sample of its training rows gets a small one, so that drift can be measured."""

from fitserve.learning.diagnosis.reference import REFERENCE, keep_reference
from fitserve.learning.task import Trained


def attach(trained: Trained) -> None:
    if REFERENCE not in trained.files:
        keep_reference(trained, trained.sample)
