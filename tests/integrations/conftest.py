import pytest

from tests.integrations.agents import ToolModel


@pytest.fixture
def model():
    return ToolModel()
