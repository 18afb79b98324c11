"""JSON bodies, bounded in size and depth."""

from collections.abc import Mapping
from typing import IO, Any

import orjson
from rest_framework import exceptions
from rest_framework.parsers import BaseParser

from newsroom import limits


class TooLarge(exceptions.APIException):
    status_code = 413
    default_detail = f"The body is over {limits.CMS_BYTES // 2**20} MB."


def _check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(limits.NESTING + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return
        level = [x for item in level for x in (item.values() if isinstance(item, dict) else item)]
    raise exceptions.ParseError(f"The body is nested more than {limits.NESTING} deep.")


class BoundedJSONParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        body = stream.read(limits.CMS_BYTES + 1)
        if len(body) > limits.CMS_BYTES:
            raise TooLarge
        try:
            value = orjson.loads(body)
        except orjson.JSONDecodeError as error:
            raise exceptions.ParseError(f"The body is not JSON: {error}") from None
        _check_nesting(value)
        return value
