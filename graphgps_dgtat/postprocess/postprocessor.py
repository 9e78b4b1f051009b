"""From a network's outputs to the model's answers.

Up to three experts answer, and the validation rows set their weights:

    network        its output; in a regression on one graph, plus its neighbours' errors
    similar rows   kernel ridge regression; on one graph, plus its neighbours' errors
    neighbours     the known labels themselves, spread over one graph
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from graphgps_dgtat.data.dataset import Dataset
from graphgps_dgtat.data.splits import labels
from graphgps_dgtat.postprocess.calibration import Stack, best_thresholds, stack
from graphgps_dgtat.postprocess.features import RowFeatures, adjacency, label_table, only, sample
from graphgps_dgtat.postprocess.kernel_ridge import KernelRidge
from graphgps_dgtat.postprocess.spreading import spread, spread_from_others

EXPERTS = ("network", "similar rows", "neighbours")

_ALPHAS, _GAINS = (0.5, 0.8, 0.95), (0.5, 1.0)
_VALIDATION_ROWS = 20_000


class Answers(NamedTuple):
    #: [rows, outputs]: logits, or regressed values.
    output: Tensor
    #: [rows]: which are unlike any in training, if similar rows were looked for.
    unfamiliar: Tensor | None = None


@dataclass(frozen=True)
class Postprocessor:
    task: str
    #: [outputs] each: the training labels' mean, lowest and highest value.
    mean: Tensor
    lowest: Tensor
    highest: Tensor
    #: [experts, outputs] and [outputs]
    weights: Tensor
    bias: Tensor
    features: RowFeatures | None = None
    similar: KernelRidge | None = None
    #: How far known labels spread, and the share of the neighbours' errors that is added.
    alpha: float = 0.0
    gain: float = 0.0
    #: For each output of a binary or multi-label task, the probability above which it says yes.
    thresholds: list[float] | None = None
    #: In a regression, label less answer on the validation rows: [rows, outputs].
    errors: Tensor | None = None

    @classmethod
    def fit(
        cls,
        dataset: Dataset,
        network: Tensor,
        train: Tensor,
        val: Tensor,
        *,
        similar_rows: bool,
        spreading: bool,
    ) -> tuple["Postprocessor", Answers]:
        """Also gives the answers, which hold for all but the training rows.

        Args:
            network: its outputs for every row. Those of training rows are read only in a regression
                on one graph.
            spreading: whether to try spreading known labels, which takes a single graph.
        """
        y, task = label_table(labels(dataset), dataset.outputs), dataset.task
        known, val = only(y, train), sample(val, _VALIDATION_ROWS)
        ends = known.nan_to_num(torch.inf).amin(0), known.nan_to_num(-torch.inf).amax(0)
        plain = torch.ones(1, y.size(1)).double(), torch.zeros(y.size(1)).double()
        self = cls(task, known.nanmean(0).nan_to_num(), *ends, *plain)

        def weighed(experts: Tensor, *priors: tuple[float, float]) -> Stack:
            return stack(experts[:, val], self._base, y[val], task, priors)

        experts, unfamiliar = self._experts(network), None
        best = weighed(experts, (1, 1e-3 if task == "regression" else 1))
        scale = float(best.weights.mean())
        if similar_rows:
            features = RowFeatures.fit(dataset, train)
            table = features(dataset)
            similar = KernelRidge.fit(table, known, train)
            guess, unfamiliar = similar(table)
            self = replace(self, features=features, similar=similar)
            priors = (scale / 2, 0.3 * max(scale, 1)), (0.5, 0.3), (0, 0.3)
            links = adjacency(dataset) if spreading else None
            for alpha in (0.0, *_ALPHAS) if spreading else (0.0,):
                near = self._spread(network, guess, known, partial(spread, links), alpha)
                for gain in _GAINS if alpha else (0.0,):
                    tried = self._experts(network, guess, near, gain)
                    if (found := weighed(tried, *priors[: len(tried)])).cost < best.cost:
                        best, experts = found, tried
                        self = replace(self, alpha=alpha, gain=gain)
        if task != "regression" or len(experts) > 1:
            self = replace(self, weights=best.weights, bias=best.bias)

        output = self._sum(experts)
        if task == "regression":
            self = replace(self, errors=(y - output)[val])
        elif task != "multiclass":
            self = replace(self, thresholds=best_thresholds(output[val].double().sigmoid()))
        return self, Answers(output, unfamiliar)

    def __call__(self, dataset: Dataset, network: Tensor, shown: Tensor) -> Answers:
        """The answers for every row. ``shown`` lists the rows whose labels others may lean on."""
        if self.features is None or self.similar is None:
            return Answers(self._sum(self._experts(network)))
        guess, unfamiliar = self.similar(self.features(dataset))
        near = None
        if self.alpha:
            known = only(label_table(labels(dataset), dataset.outputs), shown)
            over_graph = partial(spread_from_others, adjacency(dataset))
            near = self._spread(network, guess, known, over_graph, self.alpha)
        experts = self._experts(network, guess, near, self.gain)
        return Answers(self._sum(experts[: len(self.weights)]), unfamiliar)

    def shares(self) -> dict[str, float]:
        """Each expert's weight, as a mean over the outputs."""
        weights = [*self.weights.mean(1).tolist(), 0.0, 0.0]
        return {name: round(weight, 4) for name, weight in zip(EXPERTS, weights, strict=False)}

    def stored(self) -> dict[str, Any]:
        """As tensors and plain values."""
        return asdict(self)

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> "Postprocessor":
        features, similar = stored["features"], stored["similar"]
        parts = (
            {"features": RowFeatures(**features), "similar": KernelRidge(**similar)}
            if similar
            else {}
        )
        return cls(**{**stored, **parts})

    def _spread(
        self,
        network: Tensor,
        guess: Tensor,
        known: Tensor,
        over_graph: Callable[[Tensor, float], Tensor],
        alpha: float,
    ) -> tuple[Tensor, ...] | None:
        """What reaches each node of the known labels less the mean, the kernel's and the network's.

        A network that classifies reads the labels itself. A label that is farther from the
        training labels than those are apart is passed over.
        """
        if not alpha:
            return None
        guesses = [self.mean, guess, network][: 3 if self.task == "regression" else 2]
        span = self.highest - self.lowest
        known = known.where(
            (known >= self.lowest - span) & (known <= self.highest + span), torch.nan
        )
        errors = torch.cat([known - guess for guess in guesses], dim=1)
        return over_graph(errors, alpha).chunk(len(guesses), dim=1)

    def _experts(
        self,
        network: Tensor,
        guess: Tensor | None = None,
        near: tuple[Tensor, ...] | None = None,
        gain: float = 0.0,
    ) -> Tensor:
        """[experts, rows, outputs], in the units of the network's outputs, less the base."""
        if guess is None:
            answers = [network.double()]
        elif near is None:
            answers = [network, self._link(guess)]
        else:
            own = network + gain * near[2] if len(near) > 2 else network
            answers = [own, self._link(guess + gain * near[1]), self._link(self.mean + near[0])]
        return torch.stack(answers) - self._base

    @property
    def _base(self) -> Tensor:
        """The answer that knows nothing but the training labels' mean."""
        return self._link(self.mean)

    def _link(self, values: Tensor) -> Tensor:
        """Logits from estimates of probabilities, which may lie outside [0, 1]."""

        def log(p: Tensor, rate: Tensor) -> Tensor:
            return (p.clamp(0, 1) + rate / 4 + 1e-4).log()

        if self.task == "regression":
            return values
        yes = log(values, self.mean)
        return yes if self.task == "multiclass" else yes - log(1 - values, 1 - self.mean)

    def _sum(self, experts: Tensor) -> Tensor:
        return (self._base + self.bias + (self.weights[:, None] * experts).sum(0)).float()
