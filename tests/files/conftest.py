import io

import pytest

from apps.ingest.files.options import Options
from apps.ingest.files.reader import read_stream


@pytest.fixture(scope="session")
def read():
    """Text or bytes to a recording. The reader is given no name, so none can matter."""
    return lambda data, **options: read_stream(
        io.BytesIO(data.encode() if isinstance(data, str) else data), Options(**options)
    )
