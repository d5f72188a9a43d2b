"""Settings, from flags or `LIKEWISE_*` variables."""

from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import BeforeValidator, ByteSize, Field, IPvAnyNetwork, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _split(value: object) -> object:
    """Takes `a,b`, `a b` and `["a", "b"]` alike."""
    if not isinstance(value, str):
        return value
    return (value[1:-1] if value.startswith("[") else value).replace(",", " ").replace('"', " ").split()


def sqlite_url(file: Path) -> str:
    return f"sqlite:///{quote(str(file))}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LIKEWISE_", env_ignore_empty=True, protected_namespaces=())

    home: Path = Path("likewise-data")
    database_url: str | None = None
    model_store: str | None = None
    # Whether anything but `likewise worker` may be the trainer.
    trainer: bool = True
    api_key: SecretStr | None = None
    api_key_file: Path | None = None
    # What this machine may call with no key: everything, or the demo's questions, ratings and events.
    open: bool = False
    demo: bool = False
    cors_origins: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []
    trusted_networks: Annotated[list[IPvAnyNetwork], NoDecode, BeforeValidator(_split)] = []
    auto_train: bool = True
    # Only the operator names files and downloads, never a request.
    sentence_model: str = "Xenova/all-MiniLM-L6-v2"
    word_vectors: Path | None = None
    max_upload_bytes: Annotated[int, Field(gt=0)] = 2 * 1024**3
    training_memory: ByteSize | None = None
    token_requests_per_minute: Annotated[int, Field(gt=0)] = 300
    max_queued_requests: Annotated[int, Field(ge=0)] = 1000
    max_queue_seconds: Annotated[float, Field(gt=0)] = 5
    # How long served lists and impressions are kept, and how many of each for one dataset.
    list_log_days: Annotated[float, Field(gt=0, le=400)] = 30
    list_log_rows: Annotated[int, Field(gt=0)] = 10_000_000
    access_log: bool = False
    log_format: Literal["json", "text"] | None = None

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("cors_origins")
    @classmethod
    def _as_browsers_send_them(cls, origins: list[str]) -> list[str]:
        for origin in origins:
            if origin != "*" and "://" not in origin:
                raise ValueError(f"an origin has a scheme, such as http://{origin}")
        return [origin.rstrip("/").lower() for origin in origins]

    @property
    def key_file(self) -> Path:
        return self.api_key_file.expanduser() if self.api_key_file else self.home / "api-key"

    @property
    def url(self) -> str:
        return self.database_url or sqlite_url(self.home / "likewise.db")
