"""Whether a fit can be trusted: each check's verdict in plain words, with a next step."""

from credibly.verdicts.examination import Examination, check
from credibly.verdicts.verdict import Verdict, Verdicts

__all__ = ["Examination", "Verdict", "Verdicts", "check"]
