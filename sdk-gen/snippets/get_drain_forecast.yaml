variables:
  forecast:
    fn::invoke:
      function: eksnodes:getDrainForecast
      arguments: {clusterName: demo, nodeGroupName: workers}
outputs:
  summary: ${forecast.summary}
