from django.db import models


class Usage(models.Model):
    """The disk at the last look in each hour."""

    hour = models.IntegerField(primary_key=True, help_text="Since 1970.")
    time_s = models.BigIntegerField()
    database_bytes = models.BigIntegerField()
    free_bytes = models.BigIntegerField(null=True, help_text="Unknown if the database is on another machine.")
    total_bytes = models.BigIntegerField(null=True)

    class Meta:
        default_permissions = ()
        ordering = ["hour"]

    def __str__(self) -> str:
        return f"usage at {self.time_s}"
