// An EKS managed node group.
package main

import (
	"errors"

	"example.com/eksnodes/sdk/go/eksnodes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		cfg := config.New(ctx, "")
		diskSize, err := cfg.TryInt("diskSize")
		if errors.Is(err, config.ErrMissingVar) {
			diskSize = 50
		} else if err != nil {
			return err
		}

		workers, err := eksnodes.NewManagedNodeGroup(ctx, "workers", &eksnodes.ManagedNodeGroupArgs{
			ClusterName: pulumi.String(cfg.Require("clusterName")),
			NodeRoleArn: pulumi.String(cfg.Require("nodeRoleArn")),
			// In order of priority: EKS falls back to the next type when one is short of capacity.
			InstanceTypes: pulumi.ToStringArray([]string{"m6i.large", "m5.large"}),
			ScalingConfig: &eksnodes.ScalingConfigArgs{
				MinSize:     pulumi.Int(1),
				MaxSize:     pulumi.Int(4),
				DesiredSize: pulumi.Int(2),
			},
			Labels: pulumi.StringMap{"workload": pulumi.String("general")},
			// This gives the group a launch template, so a new disk size rolls the nodes
			// instead of replacing the group.
			LaunchTemplatePolicy: pulumi.String("Always"),
			DiskSize:             pulumi.Int(diskSize),
		})
		if err != nil {
			return err
		}

		ctx.Export("nodeGroupName", workers.NodeGroupName)
		ctx.Export("launchTemplateVersion", workers.LaunchTemplateVersion)
		return nil
	})
}
