"""The studies by name."""

from dqn_lab.studies.ablation import Ablation
from dqn_lab.studies.cliffwalk import Cliffwalk
from dqn_lab.studies.dueling import Dueling
from dqn_lab.studies.estimator_bias import EstimatorBias
from dqn_lab.studies.importance_sampling import ImportanceSampling
from dqn_lab.studies.max_bias import MaxBias
from dqn_lab.studies.noisy_grid import NoisyGrid
from dqn_lab.studies.overestimation import Overestimation
from dqn_lab.studies.study import Study
from dqn_lab.studies.sweep import Sweep

_ON_BIAS: list[type[Study]] = [EstimatorBias, MaxBias, NoisyGrid]
_ON_DQN: list[type[Study]] = [Overestimation, Cliffwalk, ImportanceSampling, Dueling, Ablation]
_OWN: list[type[Study]] = [Sweep]
STUDIES = {study.name: study for study in _ON_BIAS + _ON_DQN + _OWN}


def listing() -> str:
    return "\n".join(f"{name:<21}{study.shows}" for name, study in STUDIES.items())
