"""The entry point for `uvicorn app.main:app`."""

from app.api.application import create_app
from app.logs import configure_logs
from app.settings import Settings

settings = Settings()
configure_logs(settings)
app = create_app(settings)
