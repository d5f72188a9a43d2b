from contextlib import closing

import pytest

from app import errors
from app.api.job_replies import describe
from app.api.problems import STATUSES, problem_document, status_of
from app.artifacts.installation import Installation
from app.errors import CallerError, Problem, from_record
from app.settings import Settings
from app.store.jobs import Job


def test_every_kind_of_error_has_a_status_that_says_whose_fault_it_is():
    kinds = {kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, Problem)}
    assert kinds - STATUSES.keys() == {CallerError, errors.TryLater}
    assert all((status < 500) == issubclass(kind, CallerError) for kind, status in STATUSES.items())


@pytest.mark.parametrize("kind", STATUSES)
def test_a_failed_job_keeps_its_status_and_detail(kind):
    restored = from_record(kind("It failed.").record())
    assert (status_of(restored), restored.detail) == (STATUSES[kind], "It failed.")


def test_a_job_that_failed_under_an_earlier_release_reads_the_same(tmp_path):
    document = problem_document(409, "It failed.")
    for stored in (document, errors.Conflict("It failed.").record()):
        job = Job("d", "train", status="failed", outcome=stored)
        with closing(Installation(Settings(home=tmp_path))) as installation:
            assert describe(installation, job)["error"] == document
