"""A stored model's association rules."""

from fitserve.errors import NotFound
from fitserve.learning.rules.listing import read_rules
from fitserve.schemas.common import Page, Paging
from fitserve.schemas.rules import Rule
from fitserve.serving.package import Package


def rule_page(package: Package, paging: Paging) -> Page[Rule]:
    start = int(paging.cursor or 0)
    rules = read_rules(package.file, start, paging.limit + 1)
    if rules is None:
        raise NotFound(f"Model {package.ref} does {package.info.spec.task}, so it has no rules.")
    return Page(items=rules[: paging.limit], next=str(start + paging.limit) if len(rules) > paging.limit else None)
