import threading

import pytest
import torch

from graphgps_dgtat.ops.kernels import team


@pytest.fixture(params=["torch's threads", "own threads"], autouse=True)
def two_threads(request, monkeypatch):
    if request.param == "own threads":
        monkeypatch.setattr(team, "_owner", -1)  # as in a forked child
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_jobs_run_at_the_same_time():
    meeting, arrivals = threading.Barrier(2, timeout=30), []
    team.side_by_side(lambda _: arrivals.append(meeting.wait()), 2)
    assert sorted(arrivals) == [0, 1]


def test_more_jobs_than_threads_all_run_once():
    numbers = []
    team.side_by_side(numbers.append, 5)
    assert sorted(numbers) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_an_error_in_any_job_reaches_the_caller(error):
    def job(number):
        if number == 1:
            raise error

    with pytest.raises(error):
        team.side_by_side(job, 2)
