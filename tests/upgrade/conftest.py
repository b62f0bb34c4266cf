import os

import pytest

from tests.support import releases


@pytest.fixture(scope="session", params=releases.COMMITS)
def released(request, tmp_path_factory):
    """The checkout of each release, in a folder that is named for its version."""
    try:
        return releases.check_out(tmp_path_factory.mktemp("released") / request.param, request.param)
    except LookupError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
