import time

from apps.fleet import disk
from apps.jobs.schedule import every


@every(300)
def sample_disk() -> None:
    disk.sample(int(time.time()))
