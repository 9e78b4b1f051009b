"""Everything that the loop can be told."""

from dataclasses import KW_ONLY, dataclass, field

from graphgps_dgtat.training.objective import Objective
from graphgps_dgtat.training.optimizers import OptimSettings
from graphgps_dgtat.training.schedules import ScheduleSettings
from graphgps_dgtat.training.views import ViewSettings


@dataclass(frozen=True, kw_only=True)
class CheckpointSettings:
    """A checkpoint is written every ``period`` epochs, when ``seconds`` have passed, and last."""

    enabled: bool = True
    period: int = 100
    seconds: float = 20.0
    #: Whether each period's checkpoint also stays, as ``<epoch>.ckpt``.
    keep_all: bool = False


@dataclass(frozen=True)
class Settings:
    objective: Objective
    _: KW_ONLY
    epochs: int = 200
    optim: OptimSettings = field(default_factory=OptimSettings)
    schedule: ScheduleSettings = field(default_factory=ScheduleSettings)
    views: ViewSettings = field(default_factory=ViewSettings)
    checkpoints: CheckpointSettings = field(default_factory=CheckpointSettings)
    #: Validation and test are scored in the first and last epoch, and every so many between.
    eval_period: int = 1
    #: Whether test is scored only after training, with the best weights, as large graphs need.
    test_once: bool = False
    #: What the best epoch has the best of, on validation: the objective's "metric", or "loss".
    select_by: str = "metric"
    #: Epochs without a new best after which training stops; 0 for never.
    patience: int = 0
    #: Pause after so many epochs. A later call goes on from the checkpoint, as if unbroken.
    pause_at: int | None = None
    #: Whether training rows have metrics as well as the loss.
    score_training: bool = True
    #: Whether validation and test rows also say how alike the nodes have become.
    smoothing: bool = False
    #: Decimals of the logged scores, by which the best epoch is also chosen.
    digits: int = 5
