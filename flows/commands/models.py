from typing import Annotated

import typer


def models(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The model folder.")],
    use: Annotated[
        str | None, typer.Option(metavar="ID", help="Make this version the current one.")
    ] = None,
) -> None:
    """List the versions in a model folder, or go back to one."""
    from cautious.io.locations import Location
    from cautious.progress import show
    from cautious.report.overviews import versions_overview
    from cautious.storage.models import use_model

    root = Location.parse(folder)
    if use is not None:
        use_model(root, use)
    show(versions_overview(root))
