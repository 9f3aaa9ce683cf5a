"""What the reports say of a model beside its scores: what it is, and whose."""

import re
from dataclasses import dataclass

from uwabench.report.glossary import reference_text
from uwabench.scoring.records import SuiteRecord
from uwabench.scoring.tables import Row

OWN_TAG = "yours"


@dataclass(frozen=True)
class Entry:
    """`tag` follows the name in every table. Only a submitted entry has an author and a link."""

    name: str
    description: str
    is_own: bool
    tag: str
    author: str
    link: str

    @property
    def has_web_link(self) -> bool:
        """Any other link, such as a script, is shown as text."""
        return bool(re.fullmatch(r"https?://\S+", self.link))


def entry_of(row: Row, suite: SuiteRecord) -> Entry:
    """From a row of the overall table."""
    said = (
        task.results[row.model].description for task in suite.tasks if row.model in task.results
    )
    description = reference_text(row.model, suite) if row.league == "reference" else next(said, "")
    tag = OWN_TAG if row.own else ""
    if row.origin == "submitted":
        tag = "verified" if row.verified else "not verified"
    return Entry(row.model, description, row.own, tag, row.author or "", row.link or "")
