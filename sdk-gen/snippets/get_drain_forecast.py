import pulumi
import pulumi_eksnodes as eksnodes

forecast = eksnodes.get_drain_forecast(cluster_name="demo", node_group_name="workers")

pulumi.export("summary", forecast.summary)
