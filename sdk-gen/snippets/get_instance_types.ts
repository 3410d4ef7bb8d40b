import * as eksnodes from "@eksnodes/pulumi";

const alike = eksnodes.getInstanceTypesOutput({ vcpus: 2, memoryGib: 8 });

export const instanceTypes = alike.instanceTypes;
