import pytest

from tagctl.bank.contract.load import CONTRACT_PATH


@pytest.fixture
def path(tmp_path):
    (tmp_path / CONTRACT_PATH).parent.mkdir(exist_ok=True)
    return tmp_path / CONTRACT_PATH
