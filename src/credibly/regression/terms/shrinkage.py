"""Priors that pull many slopes towards zero together: the regularised horseshoe, and R2D2."""

import math

import numpy as np

from credibly.distributions.bounded import Beta
from credibly.distributions.positive import InverseGamma
from credibly.distributions.real import StudentT
from credibly.distributions.truncated import Truncated
from credibly.errors import PriorError
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value, size_of
from credibly.model.blocks import Parameter
from credibly.model.priors import R2D2, Horseshoe
from credibly.model.structured import Simplex
from credibly.model.variables import Role
from credibly.regression.builder import Builder
from credibly.regression.predictor_info import PredictorInfo


def _half_t(df: Value) -> Truncated:
    return Truncated(StudentT(np.float64(df), np.float64(0), np.float64(1)), np.float64(0))


def prior_sds(builder: Builder, predictor: PredictorInfo, prior: Horseshoe | R2D2, count: int) -> Value:
    """Declare the prior's own parameters, and return the sd that they give each slope."""
    graph, sigma = builder.graph, predictor.residual_sd if predictor.residual_sd is not None and prior.autoscale else 1

    def name(stem: str) -> str:
        return predictor.key.name(stem=stem)

    def reported(value: Expr) -> Expr:
        graph.report(value, Role.SHRINKAGE, owner=predictor.key)
        graph.classes[value.payload] = "b"
        return value

    if isinstance(prior, R2D2):
        if (size_of(prior.cons_D2) or 1) not in (1, count):
            raise PriorError(f"R2D2's cons_D2 needs one number, or one for each of the {count} slopes.")
        shapes = Beta(np.float64(prior.mean_R2 * prior.prec_R2), np.float64((1 - prior.mean_R2) * prior.prec_R2))
        r2 = reported(graph.add(Parameter(name("R2D2_R2"), shapes, None, (name("R2D2_R2"),), 0.5)))
        variance = reported(graph.derive(name("R2D2_tau2"), f.square(sigma) * f.exp(f.logit(r2))))
        graph.blocks.append(shares := Simplex(name("R2D2_phi"), np.full(count, prior.cons_D2, dtype=float)))
        return f.exp(0.5 * (f.log(shares.value) + f.log(variance)))
    # Piironen and Vehtari (2017)
    scale = prior.par_ratio / math.sqrt(len(builder.data.rows)) if prior.par_ratio else np.float64(prior.scale_global)
    standard = graph.add(Parameter(name("hs_global#standard"), _half_t(prior.df_global), typical=0.5))
    overall = reported(graph.derive(name("hs_global"), standard * scale * sigma))
    half = np.float64(prior.df_slab / 2)
    slab = reported(graph.add(Parameter(name("hs_slab"), InverseGamma(half, half), None, (name("hs_slab"),), 1.0)))
    local = graph.add(Parameter(name("hs_local"), _half_t(prior.df), count, typical=1.0, local=True))
    graph.blocks[-1].in_lprior = False
    return 1 / f.sqrt(1 / f.square(overall * local) + 1 / (np.float64(prior.scale_slab) ** 2 * slab))
