package main

import (
	"example.com/eksnodes/sdk/go/eksnodes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		image, err := eksnodes.GetNodeImage(ctx, &eksnodes.GetNodeImageArgs{
			AmiType: "AL2023_x86_64_STANDARD",
			Version: "1.33",
		})
		if err != nil {
			return err
		}
		ctx.Export("imageId", pulumi.String(image.ImageId))
		return nil
	})
}
