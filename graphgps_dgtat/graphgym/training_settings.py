"""The config keys of training, and the loop's typed settings that they stand for."""

from functools import partial

from yacs.config import CfgNode

from graphgps_dgtat.config.key import Key, fraction
from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.own.scaling import in_users_units
from graphgps_dgtat.errors import InputError
from graphgps_dgtat.graphgym import losses, node_batches
from graphgps_dgtat.graphgym.optim import optimizer_maker, schedule_settings
from graphgps_dgtat.training.metrics import METRICS
from graphgps_dgtat.training.objective import LOSSES, Objective
from graphgps_dgtat.training.optimizers import OptimSettings
from graphgps_dgtat.training.settings import CheckpointSettings, Settings
from graphgps_dgtat.training.views import ViewSettings

_METRICS = tuple(dict.fromkeys(name for names in METRICS.values() for name in names))

KEYS: dict[str, Key] = {
    "accelerator": Key("auto", "`auto`, `cpu`, `cuda` or `cuda:N`. A missing GPU gives the CPU."),
    "num_workers": Key(0, "Extra processes that batch graphs.", minimum=0, maximum=256),
    "round": Key(5, "Decimals of the logged scores.", minimum=2, maximum=16),
    "metric_best": Key(
        "auto",
        "The validation score that picks the best epoch; `auto` is the data set's usual one.",
        choices=("auto", *_METRICS),
    ),
    "metric_agg": Key(
        "argmax",
        "No effect: errors are always minimised, and other scores maximised.",
        choices=("argmax", "argmin"),
    ),
    "model.loss_fun": Key(
        "cross_entropy", "The loss; on a regression `cross_entropy` means `mse`."
    ),
    "model.thresh": fraction(0.5, "Probability above which a binary or multi-label answer is yes."),
    "model.edge_decoding": Key(
        "dot", "How GraphGym's head scores a pair: `dot`, `cosine_similarity` or `concat`."
    ),
    "dataset.resample_negative": Key(False, "Draw new non-links for each epoch of training."),
    "dataset.resample_disjoint": Key(False, "Draw the links that steps hide anew in each epoch."),
    "dataset.edge_train_mode": Key(
        "all",
        "An epoch learns from each share of the training links in turn, or from one share.",
        choices=("all", "disjoint"),
    ),
    "dataset.edge_message_ratio": Key(
        0.8, "Share of training links or edge labels that a step is shown.", None, 0, 0.99
    ),
    "dataset.edge_negative_sampling_ratio": Key(
        1.0, "Non-links drawn for each link of one graph, in every part.", None, 0.01, 1000
    ),
    "optim.optimizer": Key("adam", "The optimiser."),
    "optim.base_lr": Key(0.01, "Learning rate, at the schedule's peak.", minimum=0),
    "optim.weight_decay": Key(5e-4, "Weight decay; gates have none.", minimum=0),
    "optim.momentum": fraction(0.9, "Momentum of `sgd`."),
    "optim.max_epoch": Key(200, "The most epochs to train.", minimum=1),
    "optim.batch_accumulation": Key(1, "Batches whose gradients add up to one update.", minimum=1),
    "optim.clip_grad_norm": Key(False, "Clip the gradient's norm before each update."),
    "optim.clip_grad_norm_value": Key(1.0, "The norm to clip to.", minimum=0),
    "optim.scheduler": Key("cos", "How the learning rate changes by epoch."),
    "optim.num_warmup_epochs": Key(50, "Warm-up of the `*_with_warmup` schedules.", minimum=0),
    "optim.steps": Key([30, 60, 90], "Epochs at which `step` cuts the rate.", minimum=0, kind=int),
    "optim.lr_decay": Key(0.1, "Factor by which `step` cuts the rate.", minimum=0),
    "optim.reduce_factor": fraction(0.1, "Factor by which `reduce_on_plateau` cuts the rate."),
    "optim.schedule_patience": Key(
        10, "Epochs that `reduce_on_plateau` waits for a lower validation loss.", minimum=0
    ),
    "optim.min_lr": Key(0.0, "Lowest rate of `reduce_on_plateau`.", minimum=0),
    "optim.min_lr_mode": Key(
        "threshold",
        "`clamp` or `rescale` also end the cosine and linear warm-up schedules at `optim.min_lr`.",
        choices=("threshold", "clamp", "rescale"),
    ),
    "train.mode": Key("custom", "The training loop."),
    "train.batch_size": Key(
        16,
        "Graphs, or labelled nodes, in a batch over all processes; with `saint_rw`, walks.",
        minimum=1,
    ),
    "train.eval_period": Key(1, "Epochs between two evaluations.", minimum=1),
    "train.skip_train_eval": Key(False, "Log only the loss of the training part, no metrics."),
    "train.eval_smoothing_metrics": Key(
        False, "Log `dirichlet`, `mad` and `emb_norm` of a collection's validation and test nodes."
    ),
    "train.enable_ckpt": Key(True, "Save the best weights, and checkpoints to resume from."),
    "train.ckpt_period": Key(100, "The most epochs between two checkpoints.", minimum=1),
    "train.ckpt_clean": Key(True, "False keeps each period's checkpoint, as `<epoch>.ckpt`."),
    "train.ckpt_best": Key(False, "No effect: the best weights are always kept."),
    "train.auto_resume": Key(
        False, "Reuse a finished folder of the same experiment, and add runs or epochs to it."
    ),
    "tensorboard_each_run": Key(False, "Log each run to TensorBoard, if that is installed."),
    "tensorboard_agg": Key(False, "Log the means over runs to TensorBoard, if that is installed."),
    "wandb.use": Key(False, "Log each run to Weights & Biases, if that is installed."),
    "wandb.entity": Key("", "Its account or team; empty for your default one."),
    "wandb.project": Key("gtblueprint", "Its project."),
    "wandb.name": Key("", "Its name for the run; empty for the folder's name and the seed."),
    "mlflow.use": Key(False, "No effect but a warning: nothing is logged to MLflow."),
    "mlflow.project": Key("", "No effect."),
    "mlflow.name": Key("", "No effect."),
    "dgtat.optim.attention_lr_factor": Key(
        1.0, "Learning rate of attention's parameters, as a share of the rest's.", minimum=0
    ),
    "dgtat.optim.attention_weight_decay": Key(
        None, "Their weight decay. Not set: `optim.weight_decay`.", minimum=0, kind=float
    ),
    "dgtat.optim.propagation_weight_decay": Key(
        None, "That of the layers' own weights. Not set: the same.", minimum=0, kind=float
    ),
    "dgtat.train.patience": Key(
        0, "Stop after so many epochs without a new best; 0 never stops early.", minimum=0
    ),
    "dgtat.train.select_by": Key(
        "metric",
        "Whether the best epoch has the best validation `metric_best`, or the lowest loss.",
        choices=("metric", "loss"),
    ),
    "dgtat.train.node_dropout": Key(
        0.0, "Share of nodes whose features are hidden in each view.", minimum=0, maximum=0.99
    ),
    "dgtat.train.views": Key(1, "Random views of a batch in each step.", minimum=1, maximum=64),
    "dgtat.train.consistency": Key(
        0.0, "Weight of GRAND's loss, which draws the views' predictions together.", minimum=0
    ),
    "dgtat.train.temperature": Key(
        0.5, "Below 1, sharpens the prediction that they are drawn to.", minimum=0.001
    ),
    "dgtat.train.consistency_distance": Key(
        "l2", "How that loss measures a view's distance from it.", choices=("l2", "kl")
    ),
    "dgtat.train.confidence": fraction(
        None, "If set, it covers only unlabelled nodes with a class more likely than this."
    ),
    "dgtat.train.consistency_warmup": Key(
        0, "Epochs over which that weight rises from zero.", minimum=0
    ),
    "dgtat.train.alternatives": Key(
        [], "Other recipes, each as the settings that differ. Validation picks one.", kind=dict
    ),
    "dgtat.stack.unlabelled_steps": fraction(
        0.25, "Share of training steps that hide all the labels."
    ),
    "dgtat.predict.similar_rows": Key(
        False, "Also answer from similar rows whose labels are known, as far as validation gains."
    ),
    "dgtat.predict.calibrate": Key(
        True, "For own data: calibrate probabilities, thresholds and intervals on validation."
    ),
    "dgtat.predict.coverage": Key(
        0.9, "The share of rows that a regression's intervals are to hold.", minimum=0, maximum=1
    ),
    "dgtat.train.compile": Key(
        False, "Run training passes through `torch.compile`. Meant for a GPU, and untested on one."
    ),
    "dgtat.train.bfloat16": Key(
        False, "Train under autocast to bfloat16. DGTAT's attention and evaluation keep float32."
    ),
    "dgtat.train.ckpt_seconds": Key(
        20.0, "A checkpoint also follows any epoch that ends so long after the last.", minimum=0
    ),
    "dgtat.train.rendezvous": Key(
        "env://", "Where several processes meet: as `torchrun` says, or `file:///new/shared/file`."
    ),
}


def check(cfg: CfgNode) -> None:
    """Refuse a loss, an optimiser or a scheduler that nothing is registered for."""
    losses.check(cfg)
    optimizer_maker(cfg)
    schedule_settings(cfg)


def loop_settings(cfg: CfgNode, dataset: Dataset) -> Settings:
    optim, train, ours = cfg.optim, cfg.train, cfg.dgtat.train
    sampled = node_batches.in_use(cfg)
    return Settings(
        _objective(cfg, dataset),
        epochs=optim.max_epoch,
        optim=OptimSettings(
            name=optim.optimizer,
            make=optimizer_maker(cfg),
            lr=optim.base_lr,
            weight_decay=optim.weight_decay,
            momentum=optim.momentum,
            attention_lr_factor=cfg.dgtat.optim.attention_lr_factor,
            attention_weight_decay=cfg.dgtat.optim.attention_weight_decay,
            propagation_weight_decay=cfg.dgtat.optim.propagation_weight_decay,
            accumulation=optim.batch_accumulation,
            bfloat16=ours.bfloat16,
            compiled=ours.compile,
            clip_norm=optim.clip_grad_norm_value if optim.clip_grad_norm else None,
        ),
        schedule=schedule_settings(cfg),
        views=ViewSettings(
            count=ours.views,
            node_dropout=0.0 if sampled else ours.node_dropout,  # such batches hide their own
            consistency=ours.consistency,
            temperature=ours.temperature,
            distance=ours.consistency_distance,
            confidence=ours.confidence,
            warmup=ours.consistency_warmup,
        ),
        checkpoints=CheckpointSettings(
            enabled=train.enable_ckpt,
            period=train.ckpt_period,
            seconds=ours.ckpt_seconds,
            keep_all=not train.ckpt_clean,
        ),
        eval_period=train.eval_period,
        test_once=sampled,
        select_by=ours.select_by,
        patience=ours.patience,
        score_training=not train.skip_train_eval,
        smoothing=train.eval_smoothing_metrics,
        digits=cfg.round,
    )


def _objective(cfg: CfgNode, dataset: Dataset) -> Objective:
    task, metric = dataset.task, cfg.metric_best
    loss = losses.our_name(cfg) or LOSSES[task][0]
    if metric == "auto":
        metric = dataset.metric or METRICS[task][0]
    if task == "regression" and loss == "cross_entropy":
        loss = "mse"
    for key, value, choices in ("model.loss_fun", loss, LOSSES), ("metric_best", metric, METRICS):
        if value not in choices[task]:
            raise InputError(
                f"{key} {value} does not fit {dataset.name}, which is a {task} task. "
                f"Choose from {', '.join(choices[task])}."
            )
    ours = cfg.dgtat.train
    if task == "regression" and (ours.consistency_distance != "l2" or ours.confidence is not None):
        raise InputError(
            f"{dataset.name} is a regression, which has no class probabilities. Remove "
            "dgtat.train.consistency_distance and dgtat.train.confidence."
        )
    if ours.confidence is not None and not dataset.transductive:
        raise InputError(
            f"dgtat.train.confidence selects unlabelled nodes of one graph, and {dataset.name} is "
            "a collection. Remove it."
        )
    if (dataset.level == "edge" or task == "sequence") and ours.consistency:
        raise InputError(f"dgtat.train.consistency does not fit this {task} task. Remove it.")
    if task == "link" and cfg.model.edge_decoding != "dot":
        raise InputError(
            f"model.edge_decoding {cfg.model.edge_decoding} cannot rank the links of "
            f"{dataset.name}, here or in GraphGPS. Set it to dot."
        )
    if cfg.train.eval_smoothing_metrics and (dataset.transductive or dataset.of_pairs):
        raise InputError(
            f"train.eval_smoothing_metrics measures whole graphs of a part, and {dataset.name} is "
            "one graph. Set it to False."
        )
    negatives = 2 if cfg.dataset.resample_negative else 0
    skewed = "knees" in dataset.schema.get("labels", {})
    units = partial(in_users_units, schema=dataset.schema) if skewed else None
    own_loss = losses.users_loss(cfg)
    return Objective(task, loss, metric, cfg.model.thresh, own_loss, negatives, units=units)
