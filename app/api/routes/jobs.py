from app.api.job_replies import JobReply, describe
from app.api.routing import TheService, router
from app.training import jobs
from app.values import Id, Name

routes = router("Imports and jobs")


@routes.get("/jobs/{job}")
def get_job(service: TheService, dataset: Name, job: Id) -> JobReply:
    """A job's progress, and then its result or its error."""
    return describe(service.installation, jobs.read(service.installation, dataset, job))
