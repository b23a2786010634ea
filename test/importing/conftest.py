import shutil

import pytest


@pytest.fixture(scope="module")
def module_home(tmp_path_factory):
    """Installed models would change what `auto` means for every other test."""
    with pytest.MonkeyPatch.context() as patch:
        home = tmp_path_factory.mktemp("home")
        patch.setenv("MIRROR_PERCEPTION_HOME", str(home))
        yield home
        # Each holds gigabytes.
        shutil.rmtree(home)
