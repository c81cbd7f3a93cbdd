"""Users' parts, sound and faulty. Commands name them as `ideas:td`."""

from agents.networks import QHead
from agents.targets import double_target, pick
from agents.tf1 import tf


def td(batch, eval_net, target_net, scale=1.0):
    y = double_target(batch, eval_net(batch.s_next), target_net(batch.s_next))
    error = y - pick(eval_net(batch.s), batch.a)
    return scale * tf.square(error), error


class Bounded(QHead):
    def outputs(self, features, layers, actions):
        return tf.tanh(super().outputs(features, layers, actions))


def column(batch, eval_net, target_net):
    losses, errors = td(batch, eval_net, target_net)
    return losses[:, None] - errors, errors


def alone(batch, eval_net, target_net):
    return td(batch, eval_net, target_net)[0]


def frozen(batch, eval_net, target_net):
    return td(batch, target_net, target_net)


def not_a_number(batch, eval_net, target_net):
    losses, errors = td(batch, eval_net, target_net)
    return tf.log(-1 - losses), errors


def weighted(batch, eval_net, target_net):
    return td(batch, eval_net, target_net, tf.get_variable("scale", []))


def typo(x, layers):
    return layers.dense(x, 8)


def variable(x, layers):
    return layers.dense(x, 8, "hidden") * tf.Variable(1.0)


def keras_layer(x, layers):
    import keras

    return keras.layers.Dense(8)(layers.dense(x, 8, "hidden"))


def negative(q, allowed, epsilon):
    return q - 100


def mean_target(batch, q_eval_next, q_next):
    return tf.reduce_mean(batch.r)
