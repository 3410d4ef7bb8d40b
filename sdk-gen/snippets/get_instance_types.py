import pulumi
import pulumi_eksnodes as eksnodes

alike = eksnodes.get_instance_types(vcpus=2, memory_gib=8)

pulumi.export("instanceTypes", alike.instance_types)
