from fitserve.catalogue.manual import reference_page
from support import ROOT


def test_the_reference_page_is_up_to_date():
    written = (ROOT / "docs/estimators.md").read_text()
    assert written == reference_page() + "\n", "Run: fitserve estimators > docs/estimators.md"
    assert " object at 0x" not in written
