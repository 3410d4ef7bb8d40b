// A group that pulumi-eks made, imported with its arguments, and a look at one that eksctl made.
package main

import (
	"cmp"

	"example.com/eksnodes/sdk/go/eksnodes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		cfg := config.New(ctx, "")
		_, err := eksnodes.NewManagedNodeGroup(ctx, "workers", &eksnodes.ManagedNodeGroupArgs{
			ClusterName:   pulumi.String(cfg.Require("clusterName")),
			NodeRoleArn:   pulumi.String(cfg.Require("nodeRoleArn")),
			InstanceTypes: pulumi.ToStringArray([]string{"m5.large"}),
			Labels:        pulumi.StringMap{"team": pulumi.String("red")},
			Taints: eksnodes.TaintArray{eksnodes.TaintArgs{
				Key: pulumi.String("dedicated"), Value: pulumi.String("batch"), Effect: pulumi.String("NO_SCHEDULE"),
			}},
			DiskSize:         pulumi.Int(cmp.Or(cfg.GetInt("diskSize"), 60)),
			KubeletExtraArgs: pulumi.String("--max-pods=50"),
		}, pulumi.Import(pulumi.ID("demo:pulumi-al2023")))
		if err != nil {
			return err
		}

		other, err := eksnodes.GetManagedNodeGroup(ctx, "other", pulumi.ID("demo:eksctl"), nil)
		if err != nil {
			return err
		}
		ctx.Export("otherDiskSize", other.DiskSize)
		return nil
	})
}
