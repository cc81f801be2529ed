"""Clients for S3, each set up for the region of its bucket."""

import os
import re
from functools import cache
from typing import NamedTuple

from botocore import UNSIGNED, exceptions
from botocore.config import Config
from botocore.session import Session
from pyarrow import fs

from ..errors import InputError

_CONNECT_SECONDS = 10
_AMAZON_ENDPOINT = re.compile(r"https://s3\.([\w-]+\.)?amazonaws\.com(\.cn)?")


class Connection(NamedTuple):
    """`endpoint` is None for Amazon's own."""

    filesystem: fs.S3FileSystem
    region: str
    endpoint: str | None


def connect(bucket: str) -> Connection:
    variables = (item for item in os.environ.items() if item[0].startswith("AWS_"))
    return _connect(bucket, frozenset(variables))


@cache
def _connect(bucket: str, variables: frozenset[tuple[str, str]]) -> Connection:
    """One for each bucket and set of AWS variables, since making one is slow."""
    region, endpoint = _locate(bucket)
    attempts = int(os.environ.get("AWS_MAX_ATTEMPTS", 3))
    filesystem = fs.S3FileSystem(
        endpoint_override=endpoint,
        region=region,
        connect_timeout=_CONNECT_SECONDS,
        request_timeout=60,
        allow_delayed_open=True,
        retry_strategy=fs.AwsStandardS3RetryStrategy(attempts),
    )
    return Connection(filesystem, region, endpoint)


def _locate(bucket: str) -> tuple[str, str | None]:
    """The region and the endpoint. Arrow follows no redirect, so botocore finds them."""
    config = Config(
        signature_version=UNSIGNED, connect_timeout=_CONNECT_SECONDS, retries={"mode": "standard"}
    )
    try:
        client = Session().create_client("s3", os.environ.get("AWS_REGION") or None, config=config)
    except (exceptions.BotoCoreError, ValueError) as error:
        raise InputError(
            f"The settings for S3 are wrong: {error}. Check AWS_PROFILE, AWS_REGION and "
            "AWS_ENDPOINT_URL."
        ) from None
    try:
        answer = client.head_bucket(Bucket=bucket)
    except exceptions.ClientError as refusal:
        answer = refusal.response  # it names the region too
    except (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError) as error:
        raise ConnectionError(f"S3 is out of reach: {error}") from None
    except exceptions.BotoCoreError:
        answer = {}  # Arrow may trust a certificate, or accept a name, that botocore does not
    headers = answer.get("ResponseMetadata", {}).get("HTTPHeaders", {})
    region = headers.get("x-amz-bucket-region") or client.meta.region_name
    endpoint = client.meta.endpoint_url
    return (
        "us-east-1" if region in (None, "aws-global") else region,
        None if _AMAZON_ENDPOINT.fullmatch(endpoint) else endpoint,
    )
