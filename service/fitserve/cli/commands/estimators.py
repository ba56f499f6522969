import typer

app = typer.Typer()


@app.command()
def estimators() -> None:
    """Print every estimator, scaler, encoder and step with its parameters, as Markdown."""
    from fitserve.catalogue.manual import reference_page

    print(reference_page())
