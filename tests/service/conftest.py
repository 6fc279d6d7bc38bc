import pytest
from service.made_up import fitted


@pytest.fixture(scope="module")
def model():
    return fitted()
