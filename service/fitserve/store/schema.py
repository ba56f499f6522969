"""The database's tables. Times are seconds since the epoch. A change here needs a migration."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, MetaData, String, Table, UniqueConstraint

metadata = MetaData(naming_convention={"pk": "pk_%(table_name)s", "uq": "uq_%(table_name)s_%(column_0_N_name)s"})


def sequence() -> Column:
    """Orders a list, and serves as its cursor."""
    return Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def required(name: str, kind: type = String) -> Column:
    return Column(name, kind, nullable=False)


names = Table(
    "names",
    metadata,
    Column("kind", String, primary_key=True),
    Column("name", String, primary_key=True),
    required("last_version", Integer),
    Column("keep_last", Integer),
)

datasets = Table(
    "datasets",
    metadata,
    sequence(),
    required("name"),
    required("version", Integer),
    required("rows", BigInteger),
    required("sha256"),
    required("blob"),
    required("blob_sha256"),
    required("profile", JSON),
    required("created_at", Double),
    UniqueConstraint("name", "version"),
)

models = Table(
    "models",
    metadata,
    sequence(),
    required("name"),
    required("version", Integer),
    required("blob"),
    required("blob_sha256"),
    required("headline", JSON),
    required("dataset"),
    Column("holdout_dataset", String),
    required("created_at", Double),
    UniqueConstraint("name", "version"),
    Index("ix_models_dataset", "dataset"),
)

aliases = Table(
    "aliases",
    metadata,
    Column("name", String, primary_key=True),
    Column("alias", String, primary_key=True),
    required("version", Integer),
)

jobs = Table(
    "jobs",
    metadata,
    sequence(),
    required("id"),
    required("kind"),
    required("name"),
    required("payload", JSON),
    Column("dataset", String),
    Column("holdout_dataset", String),
    required("timeout_s", Double),
    required("state"),
    required("progress", JSON),
    Column("model", String),
    Column("result", JSON(none_as_null=True)),
    Column("error", JSON(none_as_null=True)),
    required("attempts", Integer),
    required("crashes", Integer),
    Column("memory_bytes", BigInteger),
    Column("worker", String),
    Column("lease_until", Double),
    required("created_at", Double),
    Column("started_at", Double),
    Column("ended_at", Double),
    UniqueConstraint("id"),
    Index("ix_jobs_state", "state", "seq"),
    Index("ix_jobs_model", "model"),
)

keys = Table(
    "keys",
    metadata,
    sequence(),
    required("id"),
    required("digest"),
    required("role"),
    required("prefix"),
    required("created_at", Double),
    UniqueConstraint("id"),
    UniqueConstraint("digest"),
)

# Blobs that are being written or deleted. Only these are ever swept, so storage is never judged by listing it.
loose_blobs = Table(
    "loose_blobs",
    metadata,
    Column("blob", String, primary_key=True),
    Column("owner", String),
    required("sweep_after", Double),
)

# Backups under way. Nothing is swept while one lasts.
holds = Table("holds", metadata, Column("owner", String, primary_key=True), required("until", Double))

retries = Table(
    "retries",
    metadata,
    Column("caller", String, primary_key=True),
    Column("key", String, primary_key=True),
    required("request"),
    required("result", JSON),
    required("until", Double),
    Index("ix_retries_until", "until"),
)

# One row, counted up by whatever changes a reference or a key, so that other processes can drop their caches.
revision = Table("revision", metadata, Column("id", Integer, primary_key=True), required("number", BigInteger))
