from typing import Any

from cautious.jobs.options.review import ReviewOptions

from ..declaring import command


@command(ReviewOptions)
def review(keywords: dict[str, Any]) -> None:
    """Write the rows that people should look at, with an empty label column."""
    from cautious import jobs

    jobs.review(**keywords)
