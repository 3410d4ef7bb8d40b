import * as eksnodes from "@eksnodes/pulumi";

const image = eksnodes.getNodeImageOutput({ amiType: "AL2023_x86_64_STANDARD", version: "1.33" });

export const imageId = image.imageId;
