"""Fetch the UCI data sets that the benchmarks use, one Parquet file each.

    python -m benchmarks.fetch_uci FOLDER [NAME ...] [--mirror ADDRESS]

docs/datasets.md lists the sets, their creators and their licence.
"""

import argparse
import io
import re
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
from sklearn.datasets import load_digits, load_iris, load_wine

from cautious.errors import InputError
from cautious.io.locations import Location

REPOSITORY = "https://archive.ics.uci.edu"
TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Bundled:
    """A set that comes with scikit-learn."""

    shape: tuple[int, int, int]  # rows, features, classes
    load: Callable
    labels: str  # in the order of scikit-learn's class numbers


@dataclass(frozen=True)
class Hosted:
    """A set in the repository."""

    shape: tuple[int, int, int]
    path: str
    members: str  # the files to read from a zip, in order
    columns: str  # the fields of a line; "-" is dropped
    header_lines: int = 0
    labels: dict[str, str] = field(default_factory=dict)  # where the files' labels are renamed


def _numbered(pattern: str, last: int, first: int = 1) -> str:
    return " ".join(pattern.replace("#", str(number)) for number in range(first, last + 1))


def _coded(names: str, codes: Iterable[object] | None = None) -> dict[str, str]:
    codes = codes or range(1, len(names.split()) + 1)
    return dict(zip(map(str, codes), names.split(), strict=True))


def _plain_name(text: str) -> str:
    return re.sub(r"\W", "_", text.removesuffix(" (cm)").lower())


def _plain(labels: str) -> dict[str, str]:
    return {label: _plain_name(label) for label in labels.split()}


SETS: dict[str, Bundled | Hosted] = {
    "iris": Bundled((150, 4, 3), load_iris, "setosa versicolor virginica"),
    "wine": Bundled((178, 13, 3), load_wine, "1 2 3"),
    "forest": Hosted(
        (198, 27, 4),
        "static/public/333/forest+type+mapping.zip",
        "training.csv",
        f"label {_numbered('b#', 9)} {_numbered('pred_minus_obs_h_b#', 9)} "
        + _numbered("pred_minus_obs_s_b#", 9),
        header_lines=1,
        labels=_coded("mixed_deciduous hinoki other sugi", "dhos"),
    ),
    "seeds": Hosted(
        (210, 7, 3),
        "static/public/236/seeds.zip",
        "seeds_dataset.txt",
        "area perimeter compactness kernel_length kernel_width asymmetry_coefficient "
        "groove_length label",
        labels=_coded("kama rosa canadian"),
    ),
    "glass": Hosted(
        (214, 9, 6),
        "static/public/42/glass+identification.zip",
        "glass.data",
        "- refractive_index na mg al si k ca ba fe label",
        labels=_coded(
            "building_windows_float building_windows_non_float vehicle_windows_float containers "
            "tableware headlamps",
            (1, 2, 3, 5, 6, 7),
        ),
    ),
    "ecoli": Hosted(
        (336, 7, 8),
        "static/public/39/ecoli.zip",
        "ecoli.data",
        "- mcg gvh lip chg aac alm1 alm2 label",
    ),
    "libras": Hosted(
        (360, 90, 15),
        "static/public/181/libras+movement.zip",
        "movement_libras.data",
        f"{_numbered('x_# y_#', 45)} label",
        labels=_coded(
            "curved_swing horizontal_swing vertical_swing anti_clockwise_arc clockwise_arc circle "
            "horizontal_straight_line vertical_straight_line horizontal_zigzag vertical_zigzag "
            "horizontal_wavy vertical_wavy face_up_curve face_down_curve tremble"
        ),
    ),
    "dermatology": Hosted(
        (366, 34, 6),
        "static/public/33/dermatology.zip",
        "dermatology.data",
        "erythema scaling definite_borders itching koebner_phenomenon polygonal_papules "
        "follicular_papules oral_mucosal_involvement knee_and_elbow_involvement scalp_involvement "
        "family_history melanin_incontinence eosinophils_in_the_infiltrate pnl_infiltrate "
        "fibrosis_of_the_papillary_dermis exocytosis acanthosis hyperkeratosis parakeratosis "
        "clubbing_of_the_rete_ridges elongation_of_the_rete_ridges "
        "thinning_of_the_suprapapillary_epidermis spongiform_pustule munro_microabscess "
        "focal_hypergranulosis disappearance_of_the_granular_layer "
        "vacuolisation_and_damage_of_basal_layer spongiosis saw_tooth_appearance_of_retes "
        "follicular_horn_plug perifollicular_parakeratosis inflammatory_mononuclear_infiltrate "
        "band_like_infiltrate age label",
        labels=_coded(
            "psoriasis seborrheic_dermatitis lichen_planus pityriasis_rosea chronic_dermatitis "
            "pityriasis_rubra_pilaris"
        ),
    ),
    # The repository's ready-made data.csv of this set is reported to have a shifted row.
    "vehicle": Hosted(
        (846, 18, 4),
        "static/public/149/statlog+vehicle+silhouettes.zip",
        " ".join(f"xa{letter}.dat" for letter in "abcdefghi"),
        "compactness circularity distance_circularity radius_ratio pr_axis_aspect_ratio "
        "max_length_aspect_ratio scatter_ratio elongatedness pr_axis_rectangularity "
        "max_length_rectangularity scaled_variance_major scaled_variance_minor "
        "scaled_radius_of_gyration skewness_major skewness_minor kurtosis_minor kurtosis_major "
        "hollows_ratio label",
    ),
    "vowel": Hosted(
        (990, 10, 11),
        "ml/machine-learning-databases/undocumented/connectionist-bench/vowel/vowel-context.data",
        "",
        f"- - - {_numbered('f#', 9, first=0)} label",
    ),
    "yeast": Hosted(
        (1484, 8, 10),
        "static/public/110/yeast.zip",
        "yeast.data",
        "- mcg gvh alm mit erl pox vac nuc label",
    ),
    "wine_quality": Hosted(
        (1599, 11, 6),
        "static/public/186/wine+quality.zip",
        "winequality-red.csv",
        "fixed_acidity volatile_acidity citric_acid residual_sugar chlorides free_sulfur_dioxide "
        "total_sulfur_dioxide density ph sulphates alcohol label",
        header_lines=1,
    ),
    "optdigits": Bundled((1797, 64, 10), load_digits, "0 1 2 3 4 5 6 7 8 9"),
    "segment": Hosted(
        (2310, 19, 7),
        "static/public/50/image+segmentation.zip",
        "segmentation.data segmentation.test",
        "label region_centroid_col region_centroid_row region_pixel_count short_line_density_5 "
        "short_line_density_2 vedge_mean vedge_sd hedge_mean hedge_sd intensity_mean rawred_mean "
        "rawblue_mean rawgreen_mean exred_mean exblue_mean exgreen_mean value_mean "
        "saturation_mean hue_mean",
        header_lines=4,
        labels=_plain("BRICKFACE CEMENT FOLIAGE GRASS PATH SKY WINDOW"),
    ),
    "wall_following": Hosted(
        (5456, 24, 4),
        "static/public/194/wall+following+robot+navigation+data.zip",
        "sensor_readings_24.data",
        f"{_numbered('us#', 24)} label",
        labels=_plain("Move-Forward Sharp-Right-Turn Slight-Left-Turn Slight-Right-Turn"),
    ),
    "letter": Hosted(
        (20000, 16, 26),
        "static/public/59/letter+recognition.zip",
        "letter-recognition.data",
        "label x_box y_box width high onpix x_bar y_bar x2bar y2bar xybar x2ybr xy2br x_ege xegvy "
        "y_ege yegvx",
    ),
    "pendigits": Hosted(
        (10992, 16, 10),
        "static/public/81/pen+based+recognition+of+handwritten+digits.zip",
        "pendigits.tra pendigits.tes",
        f"{_numbered('x_# y_#', 8)} label",
    ),
    "page_blocks": Hosted(
        (5473, 10, 5),
        "static/public/78/page+blocks+classification.zip",
        "page-blocks.data.Z",
        "height length area eccen p_black p_and mean_tr blackpix blackand wb_trans label",
    ),
}


def fetch(name: str, mirror: str) -> pa.Table:
    """The set's float64 features and then its string `label`, checked against its shape."""
    source = SETS[name]
    if isinstance(source, Bundled):
        bunch = source.load()
        features = dict(zip(map(_plain_name, bunch.feature_names), bunch.data.T, strict=True))
        labels = [source.labels.split()[number] for number in bunch.target]
    else:
        address = f"{mirror.rstrip('/')}/{source.path}"
        rows = [row for file in _download(address, source) for row in _parse(*file, source)]
        labels = [row["label"] for row in rows]
        kept = [column for column in source.columns.split() if column not in ("-", "label")]
        features = {column: [row[column] for row in rows] for column in kept}
    shape = (len(labels), len(features), len(set(labels)))
    if shape != source.shape:
        raise InputError(f"expected (rows, features, classes) = {source.shape}, found {shape}")
    columns = {column: pa.array(values, pa.float64()) for column, values in features.items()}
    return pa.table({**columns, "label": pa.array(labels, pa.string())})


def _download(address: str, source: Hosted) -> list[tuple[str, bytes]]:
    """The name and content of each file of the set."""
    try:
        with urlopen(address, timeout=TIMEOUT_SECONDS) as response:
            content = response.read()
        if not source.members:
            return [(address, content)]
        with ZipFile(io.BytesIO(content)) as archive:
            return [(member, archive.read(member)) for member in source.members.split()]
    except (OSError, HTTPException, ValueError, BadZipFile, KeyError, zlib.error) as error:
        raise InputError(f"cannot read {address}: {error}") from error


def _uncompress(file: str, content: bytes) -> bytes:
    """Python's library cannot read the LZW format of Unix `compress`, but gzip can."""
    try:
        done = subprocess.run(
            ["gzip", "-dc"], input=content, capture_output=True, timeout=TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{file} needs a working gzip program on the PATH: {error}") from error
    if done.returncode:
        raise InputError(f"cannot unpack {file}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _parse(file: str, content: bytes, source: Hosted) -> Iterator[dict[str, str | float | None]]:
    if file.endswith(".Z"):
        content = _uncompress(file, content)
    columns = source.columns.split()
    for number, line in enumerate(content.decode("latin-1").splitlines(), start=1):
        # No field of these sets is empty or holds a separator, so one rule splits them all.
        fields = re.findall(r"[^\s,;]+", line)
        if number <= source.header_lines or not fields:
            continue
        try:
            if len(fields) != len(columns):
                raise ValueError(f"expected {len(columns)} fields, found {len(fields)}")
            row = dict(zip(columns, fields, strict=True))
            row.pop("-", None)
            label = row.pop("label")
            if source.labels and label not in source.labels:
                raise ValueError(f"unknown class {label!r}")
            values = {column: None if text == "?" else float(text) for column, text in row.items()}
        except ValueError as error:
            raise InputError(f"{file}, line {number}: {error}") from error
        yield {**values, "label": source.labels.get(label, label)}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.fetch_uci")
    parser.description = __doc__.splitlines()[0]
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where to write NAME.parquet")
    parser.add_argument(
        "names", nargs="*", default=[], metavar="NAME", help=f"default: all of {', '.join(SETS)}"
    )
    parser.add_argument(
        "--mirror", default=REPOSITORY, metavar="ADDRESS", help="a copy of %(default)s to use"
    )
    arguments = parser.parse_intermixed_args(argv)
    if unknown := [name for name in arguments.names if name not in SETS]:
        parser.error(f"no set is called {', '.join(unknown)}. Choose from {', '.join(SETS)}.")
    if not arguments.mirror.startswith(("https://", "http://", "file://")):
        parser.error("--mirror must start with https://, http:// or file://.")
    failed = []
    for name in arguments.names or SETS:
        file = arguments.folder / f"{name}.parquet"
        try:
            table = fetch(name, arguments.mirror)
            Location.parse(file).write_table(table)
        except (InputError, OSError) as error:
            failed.append(name)
            print(f"{name}: {error}", file=sys.stderr)
        else:
            print(f"{file}: {table.num_rows} rows", flush=True)
    if failed:
        sys.exit(
            f"Not written: {' '.join(failed)}\nRun again with these names. If a source has moved "
            "or changed, give --mirror (see docs/datasets.md)."
        )
    print("Licence: CC BY 4.0. docs/datasets.md says whom to credit.")


if __name__ == "__main__":
    main()
