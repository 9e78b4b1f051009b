"""The processes that train one model together. A process on its own is a group of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

T = TypeVar("T")


@dataclass(frozen=True)
class Processes:
    """This process's place in the group. Every process must call each method at the same point."""

    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        """Whether this is the one process that reads and writes the run's files."""
        return self.rank == 0

    def sum(self, values: Tensor) -> Tensor:
        """The sum over processes, which carries no gradient."""
        if self.size == 1:
            return values.detach()
        total = values.detach().clone()
        dist.all_reduce(total)
        return total

    def gather(self, value: T) -> list[T]:
        """Every process's value, by rank."""
        if self.size == 1:
            return [value]
        values: list[Any] = [None] * self.size
        dist.all_gather_object(values, value)
        return values

    def share(self, value: T) -> T:
        """The leading process's value."""
        box = [value]
        if self.size > 1:
            dist.broadcast_object_list(box, src=0)
        return box[0]

    def replicate(self, module: nn.Module) -> nn.Module:
        """``module`` with its gradients averaged over processes."""
        if self.size == 1:
            return module
        # GPS layers own norms that some settings never call.
        return DistributedDataParallel(module, find_unused_parameters=True)

    def share_buffers(self, module: nn.Module) -> None:
        """Give all processes the leader's running statistics, which are the ones that are saved."""
        if self.size > 1:
            for buffer in module.buffers():
                dist.broadcast(buffer, src=0)


ALONE = Processes()


def launched() -> int:
    """How many processes ``torchrun``, or the caller, has started for this job."""
    if dist.is_available() and dist.is_initialized():
        return dist.get_world_size()
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def joined(device: torch.device, rendezvous: str = "env://") -> Iterator[Processes]:
    """Meet the job's other processes, if there are any. A group that already exists is used."""
    size = launched()
    if size == 1:
        yield ALONE
    elif dist.is_initialized():
        yield Processes(dist.get_rank(), size)
    else:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        rank = int(os.environ["RANK"])
        dist.init_process_group(backend, init_method=rendezvous, rank=rank, world_size=size)
        try:
            yield Processes(rank, size)
        finally:
            dist.destroy_process_group()
