import * as eksnodes from "@eksnodes/pulumi";

const forecast = eksnodes.getDrainForecastOutput({ clusterName: "demo", nodeGroupName: "workers" });

export const summary = forecast.summary;
