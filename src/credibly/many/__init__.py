"""Many fits at once: by segment, over imputed data sets, and to calibrate a model."""

from credibly.many.calibration import Calibration, calibrate
from credibly.many.imputed import brm_multiple
from credibly.many.segments import Fits, brm_by

__all__ = ["Calibration", "Fits", "brm_by", "brm_multiple", "calibrate"]
