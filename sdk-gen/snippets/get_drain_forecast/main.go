package main

import (
	"example.com/eksnodes/sdk/go/eksnodes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		forecast, err := eksnodes.GetDrainForecast(ctx, &eksnodes.GetDrainForecastArgs{
			ClusterName:   "demo",
			NodeGroupName: "workers",
		})
		if err != nil {
			return err
		}
		ctx.Export("summary", pulumi.String(forecast.Summary))
		return nil
	})
}
