"""The OpenAPI description, and the product against it."""

import re

import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from ml.acoustics.binary import BINARY_TYPE
from tests.sensors import T0, stamp, street

EXAMPLES = 20
TIMES = [stamp(T0 + after_s) for after_s in (-86_400, 0, 30, 3600)]
EDGES = ["0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "9999-12-31T23:59:59-23:59"]


@schemathesis.serializer("application/x-ndjson", "application/gzip", BINARY_TYPE)
def as_bytes(context, value):
    return value if isinstance(value, bytes) else str(value).encode(errors="replace")


def test_no_request_drawn_from_the_schema_gets_a_500(product, device):
    assert device.send(T0, street(60)).status_code == 201
    device.settle()
    schema = schemathesis.openapi.from_dict(product.http.get("/api/schema/?format=json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    failures, answered = {}, set()
    for operation in operations:
        times = [each.name for each in operation.query if each.definition["schema"].get("format") == "date-time"]
        cases = operation.as_strategy() | operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)
        # Random names and times would nearly all stop at a 404, before the code that matters.
        known = st.dictionaries(st.sampled_from(times), st.sampled_from(TIMES + EDGES)) if times else st.just({})

        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(cases, known)
        def ask(case, known):
            names = {"slug": device.site.slug} | ({"id": device.slug} if "/sensors/" in case.path else {})
            case.path_parameters.update({name: names[name] for name in names.keys() & case.path_parameters.keys()})
            case.query.update(known)
            token = device.token if case.method == "POST" and "/sites/" not in case.path else device.key
            answer = case.call(product.url, headers={"Authorization": f"Bearer {token}"}, timeout=120)
            if answer.status_code >= 500:
                failures[answer.request.url] = answer.status_code
            elif answer.status_code < 300:
                answered.add(case.path)

        ask()
    assert not failures, (failures, re.findall(r"File .*/(?:apps|ml)/.*\n.*|\n\w+Error.*", product.output)[-40:])
    assert len(answered) > len(operations) / 2


def test_the_api_docs_work_under_the_content_security_policy(page, device):
    page.goto("/api/docs/")
    block = page.locator(".opblock", has_text="Summarise a period").filter(has_text="/summary")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    block.get_by_placeholder("id", exact=True).fill(device.slug)
    with page.expect_response(f"**{device.path}/summary*") as answer:
        block.get_by_role("button", name="Execute").click()
    assert answer.value.status == 200
    block.locator(".live-responses-table").get_by_text("pending_s").wait_for()
