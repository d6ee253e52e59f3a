import hashlib
import json
import random
from datetime import timedelta

import httpx
import psutil
import pytest
from django.contrib.auth.models import AnonymousUser
from django.test import Client
from django.utils import timezone

from apps.jobs import models, runner
from apps.jobs.models import PART_BYTES, Job, Part
from apps.jobs.tasks import clear_jobs
from apps.jobs.views import announced_files
from ml.errors import InputError
from tests.jobs import work
from tests.product import eventually, is_alive


@pytest.fixture
def client_of(product):
    def client_of(user):
        signing = Client()
        signing.force_login(user)
        cookies = {"sessionid": signing.cookies["sessionid"].value, "csrftoken": "a" * 32}
        headers = {"X-CSRFToken": "a" * 32}
        return httpx.Client(base_url=product.url, cookies=cookies, headers=headers, trust_env=False, timeout=60)

    return client_of


def reaches(job, **wanted):
    eventually(lambda: Job.objects.filter(pk=job.pk, **wanted).exists(), 90)
    job.refresh_from_db()
    return job


def test_files_go_up_in_any_order_and_come_down_whole_to_their_maker_only(make_site, make_user, client_of, product):
    data, site = random.Random(1).randbytes(PART_BYTES + 1000), make_site(public=False)
    user = make_user(sites=[site])
    job = Job.make(user, site, work.reverse_files, {}, [("é.bin", len(data)), ("empty", 0)])
    http, other = client_of(user), client_of(make_user(is_superuser=True))
    assert http.put(f"{job.path}/files/0/1", content=data[:999]).status_code == 400
    assert other.put(f"{job.path}/files/0/1", content=data[PART_BYTES:]).status_code == 404
    for _ in range(2):
        assert http.put(f"{job.path}/files/0/1", content=data[PART_BYTES:]).json()["state"] == "uploading"
    assert http.put(f"{job.path}/files/0/0", content=data[:PART_BYTES]).json()["state"] == "waiting"

    told = http.get(reaches(job, state="done").path).json()
    assert told["result"] == [hashlib.sha256(data).hexdigest(), hashlib.sha256().hexdigest()]
    assert [file["name"] for file in told["files"]] == ["reversed é.bin", "reversed empty"]
    assert [http.get(file["url"]).content for file in told["files"]] == [data[::-1], b""]
    user.sites.clear()
    for stranger in (other, product.http, http):
        assert stranger.get(job.path).status_code == stranger.get(told["files"][0]["url"]).status_code == 404

    clear_jobs()
    assert Part.objects.filter(file__job=job).count() == 4
    Job.objects.filter(pk=job.pk).update(changed=timezone.now() - timedelta(hours=25))
    clear_jobs()
    assert not Part.objects.filter(file__job=job).exists()


def test_a_job_shows_progress_from_its_transaction_and_outlives_its_worker(make_site, make_user, product, tmp_path):
    site, user = make_site(), make_user()
    job = Job.make(user, site, work.rename_site_when_told, {"signal": str(tmp_path / "go")})
    reaches(job, progress=0.5, note="attempt 1")
    second = Job.make(user, site, work.reverse_files, {})
    product.child("background").kill()
    reaches(job, note="attempt 2")
    site.refresh_from_db()
    assert site.name == site.slug
    reaches(Job.make(user, site, work.reverse_files, {}, queue="scheduled"), state="done")
    reaches(second, state="waiting")
    (tmp_path / "go").touch()
    reaches(second, state="done")
    site.refresh_from_db()
    assert (reaches(job, state="done").attempts, site.name) == (2, "attempt 2")


def test_a_job_that_tells_of_less_than_a_second_is_hidden_once_its_maker_may_not_read_that(
    make_site, make_user, client_of
):
    site = make_site()
    user = make_user("read_fine_frames", sites=[site])
    jobs = [Job.make(user, site, work.reverse_files, own) for own in ({"fine": True}, {"fine": False}, {})]

    def statuses():
        return [client_of(user).get(job.path).status_code for job in jobs]

    assert statuses() == [200, 200, 200]
    user.sites.clear()
    assert statuses() == [404, 200, 200]
    user.sites.add(site)
    user.user_permissions.clear()
    assert statuses() == [404, 200, 200]


def test_cancelling_undoes_the_work(make_site, make_user, client_of, tmp_path):
    site, user = make_site(), make_user()
    job = reaches(Job.make(user, site, work.rename_site_when_told, {"signal": str(tmp_path / "go")}), progress=0.5)
    assert client_of(user).delete(job.path).json()["state"] == "cancelled"
    reaches(Job.make(user, site, work.reverse_files, {}), state="done")
    site.refresh_from_db()
    assert site.name == site.slug


def test_a_failure_tells_of_bad_input_but_not_of_the_code(make_site, product):
    job = reaches(Job.make(AnonymousUser(), make_site(), work.fail, {}), state="failed")
    assert "server's log" in product.http.get(job.path).json()["error"]
    job.again({"why": "No header."})
    assert reaches(job, state="failed").error == "No header."


def test_a_job_that_keeps_crashing_is_given_up_and_harms_neither_its_worker_nor_another_job(
    make_site, make_user, product, tmp_path
):
    site, user = make_site(), make_user()
    other = reaches(Job.make(user, site, work.rename_site_when_told, {"signal": str(tmp_path / "go")}), progress=0.5)
    worker = product.child("background")
    try:
        job = reaches(Job.make(user, make_site(), work.crash, {}, queue="learning"), state="failed")
    finally:
        (tmp_path / "go").touch()
    assert "stopped 3 times" in job.error
    assert (reaches(other, state="done").attempts, is_alive(worker)) == (1, True)


def test_a_job_gives_way_to_live_data_and_what_it_started_ends_with_its_worker(make_site, make_user, product):
    job = reaches(Job.make(make_user(), make_site(), work.start_a_program, {}), progress=0.5)
    program, live_niceness = psutil.Process(int(job.note)), product.child("analysis").nice()
    niceness = program.nice()
    product.child("background").kill()
    eventually(lambda: not is_alive(program))
    assert niceness == min(live_niceness + runner.NICENESS, 19)
    reaches(job, state="done")


def test_limits_refuse_before_anything_is_sent(make_site, make_user):
    site, user = make_site(), make_user()
    with pytest.raises(InputError, match="over 2 GiB"):
        Job.make(user, site, work.fail, {}, [("big", models.MAX_JOB_BYTES + 1)])
    for _ in range(models.MAX_UNFINISHED):
        Job.make(user, site, work.fail, {}, [("slow", 1)])
    with pytest.raises(InputError, match="under way"):
        Job.make(user, site, work.fail, {})


@pytest.mark.parametrize("file", [{"name": "../a", "size": 1}, {"name": "..", "size": 1}, {"name": "a", "size": -1}, 3])
def test_only_plain_names_and_sizes_are_announced(file):
    with pytest.raises(InputError):
        announced_files({"files": json.dumps([file])})
