"""The same posterior, in coordinates that are easier to sample."""

from dataclasses import replace

from credibly.inference import hierarchy, standardise
from credibly.model.blocks import Block, Parameter
from credibly.model.graph import ModelGraph


def reparameterised(graph: ModelGraph) -> ModelGraph:
    def hinted(block: Block) -> Block:
        if not isinstance(block, Parameter) or (hint := graph.hints.get(block.key)) is None:
            return block
        typical = block.typical if hint.typical is None else hint.typical
        return replace(block, offset=hint.offset, knee=hint.softplus_scale, cliff=hint.falls_steeply, typical=typical)

    if graph.hints:
        graph = replace(graph, blocks=list(map(hinted, graph.blocks))).in_order()
    return standardise.standardised(graph) if graph.level_sets else hierarchy.standardised(graph)
