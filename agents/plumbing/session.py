"""A TensorFlow session: its set-up, its errors, and its variables by name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from agents.plumbing.errors import GraphFailed, SettingError
from agents.plumbing.sizes import size_of
from agents.plumbing.spaces import Encoder
from agents.settings import Settings
from agents.tf1 import Tensor, tf
from agents.threads import threads_for_session

Values = dict[str, np.ndarray]


def make_session(settings: Settings | None = None, encoder: Encoder | None = None) -> tf.Session:
    kind, number = ((settings and settings.device) or "CPU:0").split(":")
    counts = {"CPU": int(number) + 1, "GPU": 0} if kind == "CPU" else {}
    # The ops follow each other on the calling thread. Those that a device lacks go to the CPU.
    config = tf.ConfigProto(
        inter_op_parallelism_threads=-1,
        intra_op_parallelism_threads=threads_for_session(),
        device_count=counts,
        allow_soft_placement=True,
    )
    # On a small graph, Grappler's rewriting costs more time than it saves.
    is_large = settings and encoder and size_of(settings, encoder).is_large
    config.graph_options.rewrite_options.disable_meta_optimizer = not is_large
    session = tf.Session(config=config)
    found = [device.name.rpartition("device:")[2] for device in session.list_devices()]
    if (wanted := f"{kind}:{number}") not in found:
        raise SettingError("device", f"{wanted} is not there: TensorFlow has {', '.join(found)}")
    return session


@contextmanager
def plain_errors() -> Iterator[None]:
    """TensorFlow's errors hold pages of stack. These hold the cause."""
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise MemoryError from error
    except tf.errors.OpError as error:
        original = error.__context__ if isinstance(error.__context__, tf.errors.OpError) else error
        raise GraphFailed(original.message.strip().splitlines()[0]) from error


class Variables:
    """Both nets, the optimiser's state and the scales."""

    def __init__(self, graph: tf.Graph, session: tf.Session = None) -> None:
        self.session, self.by_name = session, _by_name(graph)
        # Packed into one vector, they move in and out several times faster than one by one.
        self.packed = self.pack()
        self.new_packed = tf.placeholder(self.packed.dtype, self.packed.shape)
        self.unpack_op = self.unpack(self.new_packed)

    def pack(self) -> Tensor:
        variables = self.by_name.values()
        dtype = tf.float32 if all(v.dtype == tf.float32 for v in variables) else tf.float64
        return tf.concat([tf.reshape(tf.cast(v.value(), dtype), [-1]) for v in variables], axis=0)

    def unpack(self, packed: Tensor) -> tf.Operation:
        variables = self.by_name.values()
        parts = tf.split(packed, [v.shape.num_elements() for v in variables])
        pairs = zip(variables, parts, strict=True)
        return tf.group(
            [v.assign(tf.cast(tf.reshape(x, v.shape), v.dtype), read_value=False) for v, x in pairs]
        )

    @staticmethod
    def pairs(graph: tf.Graph, scope: str, other: str) -> list[tuple[tf.Variable, tf.Variable]]:
        """Each variable in `scope`, with the one of the same name in `other`."""
        variables = _by_name(graph)
        names = (name for name in variables if name.startswith(f"{scope}/"))
        return [(variables[name], variables[name.replace(scope, other, 1)]) for name in names]

    def names(self, pattern: str) -> list[str]:
        return [name for name in self.by_name if re.fullmatch(pattern, name)]

    def read(self, pattern: str = ".*") -> Values:
        return self.session.run({name: self.by_name[name] for name in self.names(pattern)})

    def write(self, values: Values) -> None:
        """Set the named variables, by feeding their initialisers."""
        ops = [self.by_name[name].initializer for name in values]
        self.session.run(ops, {op.inputs[1]: v for op, v in zip(ops, values.values(), strict=True)})

    def reset(self, pattern: str) -> None:
        self.session.run([self.by_name[name].initializer for name in self.names(pattern)])

    def read_packed(self) -> np.ndarray:
        return self.session.run(self.packed)

    def write_packed(self, packed: np.ndarray) -> None:
        self.session.run(self.unpack_op, {self.new_packed: packed})

    get_state, set_state = read, write


def _by_name(graph: tf.Graph) -> dict[str, tf.Variable]:
    variables = graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)
    return {v.op.name: v for v in sorted(variables, key=lambda variable: variable.op.name)}
