"""The speed and memory targets of scoring on the UCI sets, in one table.

    python -m benchmarks.speed FOLDER_OF_PARQUET

Run it while nothing else does. Each of its parts also runs alone.
"""

from . import jobs, prediction, preorders, supports
from .common import folder_parser, print_figures

if __name__ == "__main__":
    folder = folder_parser(__doc__).parse_args().folder
    print_figures(
        figure
        for part in (prediction, supports, preorders, jobs)
        for figure in part.figures(folder)
    )
