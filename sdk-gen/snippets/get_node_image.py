import pulumi
import pulumi_eksnodes as eksnodes

image = eksnodes.get_node_image(ami_type="AL2023_x86_64_STANDARD", version="1.33")

pulumi.export("imageId", image.image_id)
