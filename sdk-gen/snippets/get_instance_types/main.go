package main

import (
	"example.com/eksnodes/sdk/go/eksnodes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		alike, err := eksnodes.GetInstanceTypes(ctx, &eksnodes.GetInstanceTypesArgs{Vcpus: 2, MemoryGib: 8})
		if err != nil {
			return err
		}
		ctx.Export("instanceTypes", pulumi.ToStringArray(alike.InstanceTypes))
		return nil
	})
}
