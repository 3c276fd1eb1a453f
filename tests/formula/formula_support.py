"""Shortcuts that the tests of formulas share."""

import json
from types import SimpleNamespace

import numpy as np

from credibly.formula import Design, Frame, column_names, read_formula, read_table


def build(text, data):
    """Everything from a formula's text to its model matrix."""
    formula = read_formula(text, column_names(data))
    frame = Frame.learn(read_table(data, formula.variables), formula.nodes)
    design = Design.learn(formula.predictor, frame)
    return SimpleNamespace(
        formula=formula,
        frame=frame,
        design=design,
        names=design.names,
        matrix=design.matrix(frame),
        on=lambda new: design.matrix(frame.on(new, design.nodes)),
    )


def through_file(state):
    """A state as it would come back from strict JSON and arrays stored without pickle."""
    arrays = []

    def store(array):
        assert isinstance(array, np.ndarray)
        assert array.dtype != object
        arrays.append(array.copy())
        return {"array": len(arrays) - 1}

    text = json.dumps(state, default=store, allow_nan=False)
    return json.loads(text, object_hook=lambda item: arrays[item["array"]] if "array" in item else item)
