"""Saying in the OpenAPI schema that the CMS's endpoints refuse unknown fields."""

from typing import Any

from experiments.api.authentication import SecretKeyScheme


def _component(document: dict[str, Any], schema: dict[str, Any]) -> Any:
    """The named object behind a reference, or behind a list of them."""
    schema = schema.get("items") or schema.get("allOf", [schema])[0]
    return document["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2])


def _body(document: dict[str, Any], part: dict[str, Any]) -> Any:
    schema = part.get("content", {}).get("application/json", {}).get("schema", {})
    return _component(document, schema)


def _close(document: dict[str, Any], component: Any) -> None:
    if component:
        component["additionalProperties"] = False
        for field in component["properties"].values():
            _close(document, _component(document, field))


def refuse_unknown_fields(result: dict[str, Any], **details: Any) -> dict[str, Any]:
    """A post-processing hook. A PUT or PATCH also takes the fields of its own reply."""
    for operations in result["paths"].values():
        for method, operation in operations.items():
            if operation.get("security") != [{SecretKeyScheme.name: []}]:
                continue
            _close(result, body := _body(result, operation.get("requestBody", {})))
            if body and method in ("put", "patch"):
                for name in _body(result, operation["responses"]["200"])["properties"]:
                    body["properties"].setdefault(name, {"readOnly": True})
    bulk = result["components"]["schemas"]["BulkArticleRequest"]
    bulk["properties"] |= {"withdrawn": {"readOnly": True}, "suspended": {"readOnly": True}}
    return result
