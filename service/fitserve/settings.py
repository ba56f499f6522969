"""Configuration. Every field is also the variable FITSERVE_<NAME>."""

from pathlib import Path
from typing import Literal

import psutil
from joblib import cpu_count
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

MIB, GIB = 2**20, 2**30
CGROUP_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


def machine_memory() -> int:
    """The memory of the machine, or of the container where that is less."""
    limits = [path.read_text().strip() for path in CGROUP_LIMITS if path.exists()]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FITSERVE_", env_ignore_empty=True)

    host: str = Field("127.0.0.1", description="Address to listen on.")
    port: int = Field(8000, ge=0, le=65535, description="Port to listen on.")
    data_dir: Path = Field(Path("fitserve-data"), description="Folder for the database, tables, models and key.")
    demo: bool = Field(False, description="Train example models at start-up.")
    workers: PositiveInt = Field(1, description="Processes that answer requests.")
    jobs: bool = Field(True, description="Whether `serve` also runs a worker.")
    api_key: SecretStr | None = Field(None, description="The admin key. Unset, one is made in the data folder.")
    database_url: SecretStr | None = Field(None, description="SQLAlchemy URL. Unset, SQLite in the data folder.")
    storage_url: str | None = Field(None, description="Folder or s3://bucket/prefix for tables and models.")
    storage_cache_bytes: PositiveInt = Field(10 * GIB, description="Disk for local copies of files kept in S3.")
    dask_scheduler: str | None = Field(None, description="Address of a Dask cluster that does the fitting.")
    log_format: Literal["text", "json"] = Field("text", description="How lines of the log are written.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "warning", description="`info` adds a line for each request and job."
    )
    cors_origins: list[str] = Field([], description="JSON list of the origins that browsers may call from.")

    cores: PositiveInt = Field(default_factory=cpu_count, description="Cores that a worker's jobs share.")
    running_jobs: PositiveInt = Field(4, description="Jobs that one worker runs at a time.")
    lease_s: PositiveFloat = Field(30, description="Seconds of a worker's silence before its jobs are queued again.")
    model_cache_bytes: PositiveInt = Field(GIB, description="Memory for loaded models, in each serving process.")

    max_upload_bytes: PositiveInt = Field(2 * GIB, description="A file as sent. Unpacked, it may be four times this.")
    max_columns: PositiveInt = Field(20_000, description="Columns in a table.")
    max_json_bytes: PositiveInt = Field(64 * MIB, description="A JSON body on routes that take no table.")
    max_json_depth: PositiveInt = Field(32, description="Nesting of a JSON body.")
    max_fits: PositiveInt = Field(200_000, description="Fits in one job: candidates times splits.")
    max_queued_jobs: PositiveInt = Field(1000, description="Jobs waiting to run.")
    max_job_s: PositiveFloat = Field(3600, description="One job's time, in seconds.")
    job_memory_bytes: PositiveInt = Field(
        default_factory=lambda: machine_memory() // 2,
        description="Memory of one job, and of a worker's running jobs together.",
    )

    @field_validator("database_url")
    @classmethod
    def known_database(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("sqlite:///", "postgresql://", "postgresql+psycopg://")):
            raise ValueError("use postgresql://user:password@host/database or sqlite:///file")
        return url

    @field_validator("storage_url")
    @classmethod
    def known_storage(cls, url: str | None) -> str | None:
        if url and "://" in url and not url.startswith("s3://"):
            raise ValueError("use a folder's path or s3://bucket/prefix")
        return url

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.sqlite_file}"

    @property
    def sqlite_file(self) -> Path:
        return self.data_dir.resolve() / "fitserve.sqlite"

    @property
    def storage(self) -> str:
        return self.storage_url or str(self.data_dir.resolve() / "storage")

    @property
    def key_file(self) -> Path:
        return self.data_dir.resolve() / "api_key"
