"""Every option, as a deployment's file, form or `--param` may pass it."""

import datetime
from typing import get_args

import pytest

from cautious.errors import InputError
from cautious.jobs.options.compare import CompareOptions
from cautious.jobs.options.evaluate import EvaluateOptions
from cautious.jobs.options.report import ReportOptions
from cautious.jobs.options.retrain import RetrainOptions
from cautious.jobs.options.score import ScoreOptions

NEEDED = {"data": "d", "model": "m", "out": "o", "label": "y", "candidate": "c"}
# What some options are refused without.
PARTNERS = {"labels": "l", "on": "id", "conformal": 0.9}
KINDS = CompareOptions, EvaluateOptions, ReportOptions, RetrainOptions, ScoreOptions


def each(wanted):
    return pytest.mark.parametrize(
        ("kind", "option"),
        [
            pytest.param(kind, option, id=f"{kind.__name__}.{option.name}")
            for kind in KINDS
            for option in kind.declared()
            if option.flag and not option.field.is_required() and wanted(option)
            if option.name != "model"  # which is needed, though `train` gives it a default
        ],
    )


def parse(kind, **given):
    names = {option.name for option in kind.declared()}
    partners = {} if given.keys() & PARTNERS.keys() else PARTNERS
    return kind.parse({k: v for k, v in (NEEDED | partners).items() if k in names} | given)


@each(lambda option: option.flag.metavar is None)
def test_a_switch_as_text(kind, option):
    on, off = (parse(kind, **{option.name: value}) for value in (True, False))
    assert on != off
    for text in ("false", "False", "no", "0", 0):
        assert parse(kind, **{option.name: text}) == off
    for text in ("true", "True", "yes", "1", 1):
        assert parse(kind, **{option.name: text}) == on
    with pytest.raises(InputError, match="true or false"):
        parse(kind, **{option.name: "perhaps"})


@each(lambda option: option.field.default is None or type(None) not in get_args(option.plain_type))
def test_null_and_empty_mean_the_default(kind, option):
    default = parse(kind, **{option.name: option.field.default})
    assert parse(kind, **{option.name: None}) == parse(kind, **{option.name: ""}) == default


@each(lambda option: {int, float} & {option.plain_type, *get_args(option.plain_type)})
def test_a_number_is_no_switch(kind, option):
    with pytest.raises(InputError, match=option.spelling):
        parse(kind, **{option.name: True})


def test_numbers_as_text_and_text_as_numbers():
    options = parse(ScoreOptions, keep=2024, model_id=1234, workers="4", wait_minutes="1.5")
    assert (options.keep, options.model_id) == (["2024"], "1234")
    assert (options.cluster.workers, options.wait_minutes) == (4, 1.5)
    assert parse(ScoreOptions, day=20261201).day == datetime.date(2026, 12, 1)
    assert parse(RetrainOptions, label=7, drop=[1, "b"]).training.drop == ["1", "b"]
