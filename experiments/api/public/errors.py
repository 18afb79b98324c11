"""Refusing a public request, for a reason that the health counters name."""

from rest_framework.exceptions import APIException


class RequestRefused(APIException):
    def __init__(self, status: int, reason: str, field: str, message: str) -> None:
        super().__init__({field: [message]}, reason)
        self.status_code, self.reason, self.field, self.message = status, reason, field, message


def malformed(field: str, message: str) -> RequestRefused:
    return RequestRefused(400, "malformed", field, message)
