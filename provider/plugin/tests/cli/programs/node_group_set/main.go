// A NodeGroupSet, fed by a function, whose groups are read back as resources.
package main

import (
	"example.com/eksnodes/sdk/go/eksnodes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		types, err := eksnodes.GetInstanceTypes(ctx, &eksnodes.GetInstanceTypesArgs{Vcpus: 4, MemoryGib: 8})
		if err != nil {
			return err
		}
		nodes, err := eksnodes.NewNodeGroupSet(ctx, "nodes", &eksnodes.NodeGroupSetArgs{
			ClusterName: pulumi.String(config.Require(ctx, "clusterName")),
			Defaults: &eksnodes.NodeGroupSettingsArgs{
				NodeRoleArn: pulumi.String(config.Require(ctx, "nodeRoleArn")),
			},
			Groups: map[string]eksnodes.NodeGroupSettingsArgs{
				"web": {InstanceTypes: pulumi.ToStringArray(types.InstanceTypes)},
				"db":  {Zones: []string{"us-west-2a", "us-west-2b"}},
			},
		})
		if err != nil {
			return err
		}

		ctx.Export("web", nodes.NodeGroups.ApplyT(func(groups map[string]*eksnodes.ManagedNodeGroup) pulumi.StringOutput {
			return groups["web"].NodeGroupName
		}))
		return nil
	})
}
