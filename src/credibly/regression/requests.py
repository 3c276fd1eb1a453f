"""Answer a request for predictions with the observations that it asks for."""

from collections.abc import MutableMapping, Sequence

import numpy as np

from credibly.errors import ArgumentError, listing, suggestion
from credibly.kernel.small_matrices import Lower
from credibly.model.observation import Observation
from credibly.model.source import Request
from credibly.regression.marginal import predicted
from credibly.regression.rescor import joined
from credibly.regression.response import Response
from credibly.regression.terms.group import GroupTerm, kept_terms
from credibly.regression.terms.term import View


def _one_number_a_row(response: Response, request: Request) -> bool:
    if request.dpar is not None or request.purpose == "log_lik":
        return True
    if request.purpose in ("linpred", "epred"):
        return response.family.outcome == "number" and (request.purpose == "epred" or response.mains == ["mu"])
    return response.family.outcome != "columns"


def _chosen(responses: Sequence[Response], request: Request) -> list[Response]:
    labels = [each.label for each in responses]
    chosen = [each for each in responses if request.resp is None or request.resp in (each.label, each.address.resp)]
    if not chosen:
        raise ArgumentError(f"The model has no response {request.resp!r}. {suggestion(str(request.resp), labels)}")
    if len(chosen) > 1 and not all(_one_number_a_row(each, request) for each in chosen):
        raise ArgumentError(f"The responses' predictions differ in shape. Choose one with `resp`: {listing(labels)}.")
    return chosen


def answer(
    request: Request,
    responses: Sequence[Response],
    factor: Lower | None,
    given: MutableMapping[str, np.ndarray],
    rng: np.random.Generator,
) -> Sequence[Observation]:
    """`factor` is that of the residual correlations, if there are any."""
    chosen, frame = _chosen(responses, request), responses[0].frame
    offered = (term.offers() for response in responses for term in response.terms if isinstance(term, GroupTerm))
    if (kept_terms(request.re_formula) or set()).difference(*offered):
        raise ArgumentError(f"re_formula={request.re_formula!r} has a term that the model's formula lacks.")
    if request.newdata is not None:
        frame = frame.on(request.newdata, [node for response in chosen for node in response.needs(request)])
    view = View(frame, request, given, rng, request.ndraws)
    observations = [predicted(response, view) for response in chosen]
    if not (factor and len(chosen) > 1 and request.purpose in ("predict", "log_lik")):
        return observations
    if request.newdata is not None and request.purpose == "predict" and any(each.serial for each in chosen):
        raise ArgumentError("Responses with correlated residuals are forecast one at a time. Choose one with `resp`.")
    return [joined(observations, factor)]
