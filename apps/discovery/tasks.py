from apps.discovery import following, index
from apps.jobs.schedule import every


@every(60)
def follow_sources() -> None:
    following.follow_round()


@every(3600)
def clear_fingerprints() -> None:
    index.clear()
