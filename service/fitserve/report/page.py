"""Puts a report's sections on one page."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from fitserve.discovery import discover
from fitserve.report.parts import Chart, Subject, shown
from fitserve.report.verdict import verdict


@cache
def template() -> Template:
    pages = Environment(
        loader=PackageLoader("fitserve.report", "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.filters["shown"] = shown
    pages.tests["chart"] = lambda block: isinstance(block, Chart)
    return pages.get_template("page.html")


def render(subject: Subject) -> str:
    made = [make(subject) for group in discover("fitserve.report.sections", "SECTIONS") for make in group]
    sections = [section for section in made if section and (section.text or any(section.blocks))]
    return template().render(
        model=subject.model,
        checks=subject.evaluation.checks,
        verdict=verdict(subject),
        sections=sorted(sections, key=lambda section: section.place),
    )
