"""A block's log density as a function that JAX can compile and differentiate."""

import logging
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import pytensor.tensor as pt
from pymc.sampling.jax import get_jaxified_graph  # also puts JAX into double precision
from pytensor.graph.traversal import explicit_graph_inputs

from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.inference.graph.structure import preparing, substitute
from mirzoo.inference.graph.unbounded import Unbounded

type Density = Callable[[Any], Any]

_log = logging.getLogger("mirzoo")


def jax_density(graph: ModelGraph, block: Unbounded, trials: Sequence[np.ndarray]) -> Density:
    """The density translated to JAX if that agrees with the model at the trial positions; otherwise a call to NumPy.

    JAX lacks some special functions, and any operation written in Python, such as that of `pm.Interpolated`.
    """
    try:
        density = jax.jit(_translated(graph, block))
        with_gradient = jax.jit(jax.value_and_grad(density))
        pairs = [
            pair
            for position in trials
            for pair in zip(with_gradient(position), block.density(position, graph.example), strict=True)
        ]
        if all(np.allclose(ours, theirs, 1e-6, 1e-8 * np.abs(theirs).max() + 1e-8) for ours, theirs in pairs):
            return density
        reason = "its value or gradient there differs from the model's"
    except Exception as error:  # translating and tracing fail in many ways
        reason = re.split(r"[\n{]", f"{type(error).__name__}: {error}")[0].rstrip(".")
    _log.warning(f"blackjax evaluates this model with NumPy, which is slower, since JAX cannot: {reason}.")
    return _called_back(graph, block)


def _translated(graph: ModelGraph, block: Unbounded) -> Density:
    with preparing:
        inputs, density = block.symbolic_density()
        # JAX needs every shape to be known, so the data become constants.
        shaped = [pt.tensor(each.name, shape=shape) for each, shape in zip(inputs, block.shapes, strict=True)]
        known = graph.data | graph.example
        roots = [root for root in explicit_graph_inputs([density]) if root.name in known]
        swap = {root: pt.constant(np.asarray(known[root.name], root.dtype)) for root in roots}
        swap |= dict(zip(inputs, shaped, strict=True))
        [density] = substitute([density], swap)
        function = get_jaxified_graph(shaped, [density])
    return lambda position: function(*block.split(position).values())[0]


def _called_back(graph: ModelGraph, block: Unbounded) -> Density:
    lock = threading.Lock()  # the chains share this block, which keeps its last values
    results = jax.ShapeDtypeStruct((), float), jax.ShapeDtypeStruct((block.size,), float)

    def evaluate(position: Any) -> tuple[np.ndarray, np.ndarray]:
        with lock:
            try:
                value, gradient = block.density(np.array(position), graph.example)
            except np.linalg.LinAlgError:  # far out, a covariance can round to a singular one
                value, gradient = np.array(-np.inf), np.zeros(block.size)
        return np.asarray(value, float), gradient

    def with_gradient(position: Any) -> Any:
        return jax.pure_callback(evaluate, results, position)

    density = jax.custom_vjp(lambda position: with_gradient(position)[0])
    density.defvjp(with_gradient, lambda gradient, weight: (weight * gradient,))
    return density
