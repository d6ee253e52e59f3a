import pytest
from django.test import Client


@pytest.fixture
def client_of(product):
    """Django's own client, in this process, so that its queries can be counted."""

    def client_of(user):
        client = Client(SERVER_NAME="127.0.0.1")
        client.force_login(user)
        return client

    return client_of
