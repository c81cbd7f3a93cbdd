"""An agent's greedy policy as an ONNX model. docs/gymnasium.md describes its inputs and outputs."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import tf2onnx
from gymnasium import spaces

from agents import checkpoint, targets
from agents.plumbing.observations import leaves
from agents.plumbing.spaces import Encoder
from agents.tf1 import Tensor, tf

OPSET = 17


def export_onnx(agent: Any, path: str | os.PathLike[str], **facts: Any) -> None:
    """`facts` go into the model's metadata, as JSON, beside the layout and the actions."""
    encoder = agent.encoder
    with tf.Graph().as_default() as graph:
        s, allowed = _inputs(encoder)
        q, action = (_of_network if agent.kind == "DQN" else _of_table)(agent, s, allowed)
        tf.identity(q, "q_values")
        tf.gather(encoder.action_at(np.arange(encoder.actions)), action, name="actions")
    names = ["observations", "q_values", "actions"]
    model, _ = tf2onnx.convert.from_graph_def(
        graph.as_graph_def(),
        input_names=["observations:0"],
        output_names=["q_values:0", "actions:0"],
        tensors_to_rename={f"{name}:0": name for name in names},
        opset=OPSET,
    )
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    own = {"layout": _layout(encoder), "actions": encoder.action_at(np.arange(encoder.actions))}
    for key, value in (own | facts).items():
        model.metadata_props.add(key=key, value=json.dumps(value, default=np.ndarray.tolist))
    with checkpoint.replacing(Path(path)) as file:
        file.write(model.SerializeToString())


def _inputs(encoder: Encoder) -> tuple[Tensor, Tensor]:
    """The encoder's rows [B, inputs], and what each allows [B, actions]."""
    space = encoder.observation_space
    if encoder.states:
        shape = [] if isinstance(space, spaces.Discrete) else [len(encoder.choices)]
        given = tf.placeholder(tf.int64, [None, *shape], "observations")
        numbers = tf.reshape(given, [-1, len(encoder.choices)])
        sizes, firsts = list(map(len, encoder.choices)), [each[0] for each in encoder.choices]
        strides = np.cumprod([1, *sizes[:0:-1]])[::-1]
        rows = tf.reduce_sum((numbers - firsts) * strides, axis=1, keepdims=True)
    else:
        is_array = isinstance(space, spaces.Box | spaces.MultiBinary)
        shape = list(space.shape or ()) if is_array else [encoder.inputs]
        given = tf.placeholder(encoder.float_type, [None, *shape], "observations")
        rows = numbers = tf.reshape(given, [-1, encoder.inputs])
    allowed = tf.ones([1, encoder.actions])
    if encoder.mask_columns:
        mask = tf.cast(tf.not_equal(numbers[:, encoder.mask_columns], 0), tf.float32)
        allowed = tf.reduce_min(tf.gather(mask, encoder.numbering.places(mask.shape[1]), axis=1), 2)
    return tf.cast(rows, encoder.dtype), allowed


def _of_network(agent: Any, s: Tensor, allowed: Tensor) -> list[Tensor]:
    """The eval net, with its weights and scales as constants and its noise off."""
    net = agent.net
    frozen = tf.graph_util.convert_variables_to_constants(
        net.session, net.graph.as_graph_def(), [net.q.op.name, net.action.op.name]
    )
    inputs = {net.batch.s.name: s, net.allowed.name: allowed}
    inputs |= {net.noise.name: tf.zeros([net.noise_size])} if agent.settings.noisy else {}
    return list(tf.import_graph_def(frozen, inputs, [net.q.name, net.action.name], name="net"))


def _of_table(agent: Any, s: Tensor, allowed: Tensor) -> list[Tensor]:
    q = tf.gather(agent.table(), tf.cast(s[:, 0], tf.int32))
    return [tf.cast(q, tf.float32), targets.best_action(q, allowed)]


def _layout(encoder: Encoder) -> list[dict[str, Any]]:
    """Each part of the observation, with its columns in a flat row."""
    layout, first = [], 0
    for name, part in leaves(encoder.observation_space):
        size = int(np.prod(part.shape or ())) if encoder.states else spaces.flatdim(part)
        is_one_hot = not encoder.states and isinstance(part, spaces.Discrete | spaces.MultiDiscrete)
        described = {"part": f"observation{name}", "shape": part.shape, "one_hot": is_one_hot}
        layout.append(described | {"columns": [first, first + size]})
        first += size
    return layout
