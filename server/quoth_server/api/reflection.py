"""Server reflection that keeps the proto's comments, so that `grpcurl describe` is a manual."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from grpc_reflection.v1alpha import reflection

import quoth.v1.errors_pb2  # noqa: F401  No message refers to ErrorReason, so nothing else would register it.

CONTRACT = Path(__file__).with_name("contract.binpb")


class CommentedReflection(reflection.aio.ReflectionServicer):  # type: ignore[misc]
    def __init__(self, services: Sequence[str]) -> None:
        super().__init__(services)
        files = FileDescriptorSet.FromString(CONTRACT.read_bytes()).file
        self._commented = {file.name: file.SerializeToString() for file in files}

    async def ServerReflectionInfo(self, requests: Any, context: Any) -> AsyncIterator[Any]:
        async for response in super().ServerReflectionInfo(requests, context):
            files = response.file_descriptor_response.file_descriptor_proto
            for place, bare in enumerate(files):
                files[place] = self._commented.get(FileDescriptorProto.FromString(bare).name, bare)
            yield response
