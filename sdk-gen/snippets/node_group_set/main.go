package main

import (
	"example.com/eksnodes/sdk/go/eksnodes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		_, err := eksnodes.NewNodeGroupSet(ctx, "nodes", &eksnodes.NodeGroupSetArgs{
			ClusterName: pulumi.String(config.Require(ctx, "clusterName")),
			Defaults: &eksnodes.NodeGroupSettingsArgs{
				NodeRoleArn:   pulumi.String(config.Require(ctx, "nodeRoleArn")),
				InstanceTypes: pulumi.ToStringArray([]string{"m6i.large"}),
			},
			Groups: map[string]eksnodes.NodeGroupSettingsArgs{
				"system": {Labels: pulumi.StringMap{"workload": pulumi.String("system")}},
				"batch":  {CapacityType: pulumi.String("SPOT"), Zones: []string{"us-west-2a", "us-west-2b"}},
			},
		})
		return err
	})
}
