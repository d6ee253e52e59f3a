import secrets

from django.contrib.auth.models import User


def make_administrator(name: str, password: str | None = None) -> str:
    """Make an administrator, or reset one's password. Returns the password."""
    password = password or secrets.token_hex(10)
    user = User.objects.filter(username=name).first() or User(username=name)
    user.is_active = user.is_staff = user.is_superuser = True
    user.set_password(password)
    user.full_clean()
    user.save()
    return password
