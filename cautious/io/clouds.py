"""Clients for Amazon S3, Google Cloud Storage and Azure, set up from the environment."""

import os
import re
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import NamedTuple
from urllib.parse import urlsplit

from botocore import UNSIGNED, exceptions
from botocore.config import Config
from botocore.session import Session
from pyarrow import fs

from ..errors import InputError

_CONNECT_SECONDS = 10
_VARIABLES = ("AWS_", "AZURE_", "GOOGLE_", "STORAGE_EMULATOR_HOST")
_AMAZON_ENDPOINT = re.compile(r"https://s3\.([\w-]+\.)?amazonaws\.com(\.cn)?")


class Connection(NamedTuple):
    """`delta_options` gives what deltalake, which has a client of its own, needs to go there."""

    filesystem: fs.FileSystem
    delta_options: Callable[[], dict[str, str]]


def connect(scheme: str, host: str, bucket: str) -> Connection:
    variables = (item for item in os.environ.items() if item[0].startswith(_VARIABLES))
    return _connect(scheme, host, bucket, frozenset(variables))


@cache
def _connect(scheme: str, host: str, bucket: str, variables: object) -> Connection:
    """One for each bucket and set of variables, since making one is slow."""
    return _amazon(bucket) if scheme == "s3" else _google() if scheme == "gs" else _azure(host)


def _google() -> Connection:
    patience = timedelta(seconds=3 * _CONNECT_SECONDS)  # the client's own is 15 minutes
    if not (emulator := os.environ.get("STORAGE_EMULATOR_HOST")):
        return Connection(fs.GcsFileSystem(retry_time_limit=patience), dict)
    url = urlsplit(emulator if "://" in emulator else f"http://{emulator}")
    filesystem = fs.GcsFileSystem(
        anonymous=True, scheme=url.scheme, endpoint_override=url.netloc, retry_time_limit=patience
    )
    options = {"google_base_url": url.geturl(), "skip_signature": "true", "allow_http": "true"}
    return Connection(filesystem, options.copy)


def _azure(host: str) -> Connection:
    """With neither a key nor a token, Azure's own chain of credentials is used."""
    pairs = os.environ.get("AZURE_STORAGE_CONNECTION_STRING", "").split(";")
    given = dict(pair.strip().split("=", 1) for pair in pairs if "=" in pair)

    def setting(name: str, *variables: str) -> str | None:
        values = (os.environ.get(f"AZURE_STORAGE_{variable}") for variable in variables)
        return next(filter(None, [given.get(name), *values]), None)

    named, _, domain = host.partition(".")
    usual = setting("AccountName", "ACCOUNT_NAME", "ACCOUNT")
    if not (account := named or usual):
        raise InputError(
            "The Azure account is not known. Write abfs://CONTAINER@ACCOUNT.dfs.core.windows.net/"
            "PATH, or set AZURE_STORAGE_ACCOUNT_NAME."
        )
    key = token = endpoint = None
    if usual in (None, account):  # else these belong to another account
        key, endpoint = setting("AccountKey", "ACCOUNT_KEY", "KEY"), given.get("BlobEndpoint")
        token = None if key else setting("SharedAccessSignature", "SAS_TOKEN")
    suffix = domain.partition(".")[2] or given.get("EndpointSuffix", "core.windows.net")
    url = urlsplit(endpoint or f"https://{account}.blob.{suffix}")
    authority = url.netloc.removeprefix(account)  # an emulator has the account in its path
    filesystem = fs.AzureFileSystem(
        account,
        account_key=key,
        sas_token=token and "?" + token.lstrip("?"),
        blob_storage_authority=authority,
        dfs_storage_authority=authority.replace(".blob.", ".dfs."),
        blob_storage_scheme=url.scheme,
        dfs_storage_scheme=url.scheme,
    )
    options = {"account_name": account, "account_key": key, "sas_token": token}
    options |= {"endpoint": url.geturl(), "allow_http": str(url.scheme == "http").lower()}
    return Connection(filesystem, {name: value for name, value in options.items() if value}.copy)


def _amazon(bucket: str) -> Connection:
    region, endpoint = _locate(bucket)
    filesystem = fs.S3FileSystem(
        endpoint_override=endpoint,
        region=region,
        connect_timeout=_CONNECT_SECONDS,
        request_timeout=60,
        allow_delayed_open=True,
        retry_strategy=fs.AwsStandardS3RetryStrategy(int(os.environ.get("AWS_MAX_ATTEMPTS", 3))),
    )

    def delta_options() -> dict[str, str]:
        options = {"AWS_REGION": region}
        if endpoint:  # deltalake then skips AWS's chain of credentials, and so any profile
            options |= {"AWS_ENDPOINT_URL": endpoint, "AWS_ALLOW_HTTP": "true"}
            if credentials := Session().get_credentials():
                keys = credentials.get_frozen_credentials()
                options["AWS_ACCESS_KEY_ID"] = keys.access_key
                options["AWS_SECRET_ACCESS_KEY"] = keys.secret_key
                options |= {"AWS_SESSION_TOKEN": keys.token} if keys.token else {}
        return options

    return Connection(filesystem, delta_options)


def _locate(bucket: str) -> tuple[str, str | None]:
    """The region, and the endpoint unless it is Amazon's. Arrow follows no redirect to them."""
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
