"""The OpenAPI document, from the contract's descriptors and comments."""

from collections.abc import Iterator, Sequence
from typing import Any

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor, MethodDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from quoth._version import __version__
from quoth_server.api.middleware import CODES
from quoth_server.api.reflection import CONTRACT

Schema = dict[str, Any]

_SCALARS: dict[int, Schema] = {
    FieldDescriptor.TYPE_STRING: {"type": "string"},
    FieldDescriptor.TYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.TYPE_BYTES: {"type": "string", "contentEncoding": "base64"},
    FieldDescriptor.TYPE_DOUBLE: {"type": "number"},
    FieldDescriptor.TYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.TYPE_INT64: {"type": ["string", "integer"], "format": "int64"},  # Given out as a string.
}
_ERROR: Schema = {
    "type": "object",
    "required": ["code", "reason", "message"],
    "properties": {
        "code": {"type": "string", "description": "The gRPC status code."},
        "reason": {"type": "string", "enum": [reason.name for reason in CODES]},
        "message": {"type": "string", "description": "One line that says what to do."},
        "retry_after_seconds": {"type": "number", "description": "Only if waiting will help."},
    },
}
# In descriptor.proto, the numbers of the fields that a comment's path goes through.
_IN_FILE = {4: "message_type", 5: "enum_type", 6: "service"}
_MEMBERS = {"message_type": "field", "enum_type": "value", "service": "method"}
_MEMBER = 2


def path(method: MethodDescriptor) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"


def document(services: Sequence[ServiceDescriptor]) -> dict[str, Any]:
    writer = _Writer()
    paths = {path(method): {"post": writer.operation(method)} for service in services for method in service.methods}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Quoth", "version": __version__},
        "tags": [{"name": service.name, **writer.described(service.full_name)} for service in services],
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "schemas": {**writer.schemas, "Error": _ERROR},
        },
    }


class _Writer:
    def __init__(self) -> None:
        self.schemas: dict[str, Schema] = {}
        self._comments = dict(_comments())

    def described(self, name: str) -> Schema:
        return {"description": self._comments[name]} if name in self._comments else {}

    def operation(self, method: MethodDescriptor) -> Schema:
        sent = "application/x-ndjson" if method.client_streaming else "application/json"
        kind, about = ("application/json", "Done.")
        if method.server_streaming:
            kind, about = "text/event-stream", 'Each event\'s data is one of these, or in the event "error" an Error.'
        failure = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
        return {
            "operationId": method.name,
            "tags": [method.containing_service.name],
            **self.described(method.full_name),
            "requestBody": {"content": {sent: {"schema": self._reference(method.input_type)}}},
            "responses": {
                "200": {"description": about, "content": {kind: {"schema": self._reference(method.output_type)}}},
                "default": {"description": "It failed.", "content": failure},
            },
        }

    def _reference(self, kind: Descriptor | EnumDescriptor) -> Schema:
        if kind.name not in self.schemas:
            schema = self.schemas[kind.name] = self.described(kind.full_name)
            if isinstance(kind, EnumDescriptor):
                names = [value.name for value in kind.values]
                notes = (
                    f"- {name}: {note}" for name in names if (note := self._comments.get(f"{kind.full_name}.{name}"))
                )
                schema.update(type="string", enum=names, description="\n".join((*schema.values(), *notes)))
            else:
                fields = {field.name: self._field(field) | self.described(field.full_name) for field in kind.fields}
                schema.update(type="object", properties=fields, additionalProperties=False)
        return {"$ref": f"#/components/schemas/{kind.name}"}

    def _field(self, field: Any) -> Schema:
        named = field.message_type or field.enum_type
        if field.message_type and named.GetOptions().map_entry:
            return {"type": "object", "additionalProperties": self._field(named.fields_by_name["value"])}
        one = self._reference(named) if named else _SCALARS[field.type]
        return {"type": "array", "items": one} if field.is_repeated else one


def _comments() -> Iterator[tuple[str, str]]:
    """By full name."""
    for file in FileDescriptorSet.FromString(CONTRACT.read_bytes()).file:
        for place in file.source_code_info.location:
            steps = place.path
            if (
                place.leading_comments
                and len(steps) in (2, 4)
                and steps[0] in _IN_FILE
                and steps[2:3] in ([], [_MEMBER])
            ):
                holder = getattr(file, _IN_FILE[steps[0]])[steps[1]]
                member = [getattr(holder, _MEMBERS[_IN_FILE[steps[0]]])[n].name for n in steps[3:]]
                yield (
                    ".".join((file.package, holder.name, *member)),
                    place.leading_comments.strip().replace("\n ", "\n"),
                )
