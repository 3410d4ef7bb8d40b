"""Checks our .proto files against the descriptors in Pulumi's Python SDK.

Ours may leave things out, but whatever they declare must be declared the same way by Pulumi.

Usage: compare_proto.py PROTO_DIR
"""

import importlib
import pkgutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from importlib import metadata, resources
from pathlib import Path

import pulumi.runtime.proto
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
    ServiceDescriptorProto,
)
from grpc_tools import protoc

# A fully qualified name, and everything about it that matters on the wire.
Declaration = tuple[str, str]


def compile_ours(proto_dir: Path) -> list[FileDescriptorProto]:
    sources = sorted(str(path) for path in proto_dir.rglob("*.proto"))
    well_known_types = resources.files("grpc_tools") / "_proto"
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "descriptors"
        flags = [f"-I{proto_dir}", f"-I{well_known_types}", f"--descriptor_set_out={output}"]
        if protoc.main(["protoc", *flags, *sources]) != 0:
            sys.exit(f"The .proto files in {proto_dir} do not compile.")
        return list(FileDescriptorSet.FromString(output.read_bytes()).file)


def load_pulumis() -> list[FileDescriptorProto]:
    package = pulumi.runtime.proto
    names = [module.name for module in pkgutil.iter_modules(package.__path__) if module.name.endswith("_pb2")]
    modules = [importlib.import_module(f"{package.__name__}.{name}") for name in names]
    return [FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb) for module in modules]


def declarations(files: Iterable[FileDescriptorProto]) -> Iterator[Declaration]:
    for file in files:
        for message in file.message_type:
            yield from message_declarations(file.package, message)
        for enum in file.enum_type:
            yield from enum_declarations(file.package, enum)
        for service in file.service:
            yield from service_declarations(file.package, service)


def message_declarations(scope: str, message: DescriptorProto) -> Iterator[Declaration]:
    name = f"{scope}.{message.name}"
    yield name, "map entry" if message.options.map_entry else "message"
    for field in message.field:
        yield f"{name}.{field.name}", describe_field(message, field)
    for nested in message.nested_type:
        yield from message_declarations(name, nested)
    for enum in message.enum_type:
        yield from enum_declarations(name, enum)


def describe_field(message: DescriptorProto, field: FieldDescriptorProto) -> str:
    if field.label == FieldDescriptorProto.LABEL_REPEATED:
        label = "repeated"
    elif field.proto3_optional:
        label = "optional"
    elif field.HasField("oneof_index"):
        label = f"oneof({message.oneof_decl[field.oneof_index].name})"
    else:
        label = "singular"
    field_type = field.type_name or FieldDescriptorProto.Type.Name(field.type)
    return f"{label} {field_type} = {field.number}"


def enum_declarations(scope: str, enum: EnumDescriptorProto) -> Iterator[Declaration]:
    name = f"{scope}.{enum.name}"
    yield name, "enum"
    for value in enum.value:
        yield f"{name}.{value.name}", f"value {value.number}"


def service_declarations(scope: str, service: ServiceDescriptorProto) -> Iterator[Declaration]:
    name = f"{scope}.{service.name}"
    yield name, "service"
    for method in service.method:
        request = ("stream " if method.client_streaming else "") + method.input_type
        response = ("stream " if method.server_streaming else "") + method.output_type
        yield f"{name}.{method.name}", f"rpc ({request}) returns ({response})"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    ours = dict(declarations(compile_ours(Path(sys.argv[1]))))
    pulumis = dict(declarations(load_pulumis()))
    differences = [
        f"{name}: ours is `{declared}`, Pulumi's is `{pulumis.get(name, 'missing')}`"
        for name, declared in ours.items()
        if pulumis.get(name) != declared
    ]
    if differences:
        sys.exit("\n".join(differences))
    print(f"All {len(ours)} declarations match those of pulumi {metadata.version('pulumi')}.")


if __name__ == "__main__":
    main()
