from app.api.routing import TheService, router
from app.service import jobs
from app.service.jobs import JobReply
from app.values import Id, Name

routes = router("Imports and jobs")


@routes.get("/jobs/{job}")
def get_job(service: TheService, dataset: Name, job: Id) -> JobReply:
    """A job's progress, and then its result or its error."""
    return jobs.read(service.installation, dataset, job)
