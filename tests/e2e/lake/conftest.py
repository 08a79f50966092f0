import itertools

import pytest
from harness.gateway import Gateway
from harness.iceberg import CatalogLake, FolderLake, RestCatalog
from harness.s3 import S3

NUMBERS = itertools.count()


@pytest.fixture
def lake(tmp_path):
    return FolderLake(tmp_path)


@pytest.fixture(scope="session")
def catalog():
    with S3() as s3, RestCatalog(s3) as started:
        yield started


@pytest.fixture
def remote(catalog):
    return CatalogLake(catalog, f"lake{next(NUMBERS)}")


@pytest.fixture
def gateway(catalog):
    with Gateway(catalog.port) as started:
        yield started
