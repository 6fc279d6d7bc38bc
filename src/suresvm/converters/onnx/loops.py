"""Loops within a graph. A step is a Python function, called once to build the loop's body.

A runtime must know how many axes a loop's result has, and cannot always infer it: hence `ndim`.
"""

from collections.abc import Callable, Sequence
from itertools import zip_longest

import numpy as np
from onnx import GraphProto, ValueInfoProto, helper

from suresvm.converters.onnx.graph import declaration
from suresvm.converters.onnx.tensor import Tensor, concatenate, full


def fold(step: Callable[..., Tensor], start: Tensor, *sequences: Tensor, ndim: int) -> Tensor:
    """`state = step(state, *items)`, for the items along the sequences' first axis."""
    body = _body(lambda *arguments: [step(*arguments)], [start, *sequences], gives=[ndim])
    return start.apply("Scan", *sequences, body=body, num_scan_inputs=len(sequences))


def repeat(
    step: Callable[[Tensor], tuple[Tensor, Tensor]], start: Tensor, most: int, ndim: int
) -> Tensor:
    """`state, is_moving = step(state)`, until no row is moving, and at most `most` times."""

    def turn(_number: Tensor, _goes_on: Tensor, state: Tensor) -> list[Tensor]:
        state, is_moving = step(state)
        n_moving = is_moving.astype(np.float64).apply("ReduceSum", keepdims=0)
        return [n_moving > 0, state]

    most_turns, goes_on = start.constant(most, np.int64), start.constant(True)
    body = _body(turn, [most_turns, goes_on, start], takes=[0, 0, ndim], gives=[0, ndim])
    return most_turns.apply("Loop", goes_on, start, gives=start.dtype, body=body)


def by_blocks(function: Callable[[Tensor], Tensor], rows: Tensor, most_rows: int) -> Tensor:
    """A function from matrix to matrix, a block of rows at a time, so that its memory is bounded.

    Rows of zeros fill the blocks to one size. So even if there are no rows, `function` gets one.
    """
    n_rows, width = rows.length(0), rows.length(1)
    n_blocks = _divided_upwards(n_rows.at_least(1), n_rows.alike(most_rows))
    height = _divided_upwards(n_rows.at_least(1), n_blocks)
    filled = concatenate([rows, full(n_blocks * height - n_rows, width, 0)], axis=0)
    blocks = filled.apply("Reshape", concatenate([n_blocks, height, width], axis=0))
    body = _body(lambda block: [function(block)], [blocks], gives=[2])
    results = blocks.apply("Scan", body=body, num_scan_inputs=1)
    return results.apply("Flatten", axis=2).between([0], n_rows, axis=0)


def _divided_upwards(number: Tensor, divisor: Tensor) -> Tensor:
    return (number + divisor - 1) / divisor


def _body(
    function: Callable[..., list[Tensor]],
    like: Sequence[Tensor],
    gives: Sequence[int],
    takes: Sequence[int] = (),
) -> GraphProto:
    """The graph of a function whose arguments have the types of `like`.

    `gives` is the `ndim` of each result, and `takes` of each argument, where a runtime needs it.
    """
    graph = like[0].graph
    arguments = [Tensor(graph, graph.new_name("argument"), one.dtype) for one in like]
    with graph.body() as nodes:
        results = function(*arguments)
    inputs, outputs = _declarations(arguments, takes), _declarations(results, gives)
    return helper.make_graph(nodes, graph.new_name("body"), inputs, outputs)


def _declarations(tensors: Sequence[Tensor], ndims: Sequence[int]) -> list[ValueInfoProto]:
    shapes = [[None] * ndim for ndim in ndims]
    return [declaration(one.name, one.dtype, shape) for one, shape in zip_longest(tensors, shapes)]
