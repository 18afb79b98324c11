"""Schemathesis against our OpenAPI schema, through the deployed application, in this process."""

import os

import pytest
import schemathesis
from django.db import transaction
from drf_spectacular.generators import SchemaGenerator
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.harness.furnished_site import furnish

EXAMPLES = int(os.environ.get("SCHEMA_EXAMPLES", 4))  # for each operation, valid and invalid
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
NAMED = {
    "experiments": "experiment",
    "headline-tests": "test",
    "feeds": "feed",
    "insights": "insight",
    "rules": "rule",
    "audit": "audit",
    "slots": "pin",
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(node, offline):
    from newsroom.wsgi import application

    ids = furnish(node, "Word")
    node.sync()
    document = SchemaGenerator().get_schema(public=True)
    schema = schemathesis.openapi.from_dict(document)
    schema.app = application
    headers = {"Authorization": f"Bearer {node.secret_key}"}
    failures, succeeded = {}, set()

    def send(case):
        with transaction.atomic():
            response = case.call(headers=headers)
            if response.status_code < 300:
                succeeded.add(case.operation.label)
            try:
                case.validate_response(response, checks=CHECKS)
            except schemathesis.errors.FailureGroup as failure:
                failures.setdefault(case.operation.label, failure.message)
            transaction.set_rollback(True)

    @settings(
        max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    def exercise(case):
        send(case)
        # Again about things that exist, since made-up ones get no further than a 404.
        thing = ids.get(NAMED.get(case.path.split("/")[3]), "article")
        real = {"id": thing, "name": "side", "key": "general", "number": 1}
        if case.path_parameters:
            case.path_parameters = {name: real[name] for name in case.path_parameters}
        if isinstance(case.body, dict):
            case.body |= {
                k: v for k, v in (("slot", "top"), ("article", "article")) if k in case.body
            }
        if case.path.endswith("/picks"):
            case.query = {**(case.query or {}), "slot": "top"}
        send(case)

    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in operations:
        strategy = operation.as_strategy()
        if operation.body or operation.query:
            strategy |= operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)
        given(strategy)(exercise)()
    assert len(succeeded) > 0.7 * len(operations)  # it got past the refusals
    assert not failures, "\n\n".join(f"{label}\n{text}" for label, text in failures.items())
