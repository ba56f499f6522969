import json

import typer

app = typer.Typer()


@app.command()
def openapi() -> None:
    """Print the OpenAPI document."""
    from fitserve.api.app import routes

    print(json.dumps(routes().openapi(), indent=2))
