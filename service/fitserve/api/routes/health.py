from fitserve import __version__
from fitserve.api.access import ServicesDep
from fitserve.api.routing import make_router
from fitserve.schemas.common import Health

router = make_router("operating")


@router.get("/health")
async def get_health() -> Health:
    """The process is alive."""
    return Health(status="ok", version=__version__)


@router.get("/ready")
def get_readiness(services: ServicesDep) -> Health:
    """The database answers too."""
    services.store.revision()
    return Health(status="ready", version=__version__)
