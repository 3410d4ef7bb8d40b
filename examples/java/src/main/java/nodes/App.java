package nodes;

import com.pulumi.Context;
import com.pulumi.Pulumi;
import com.pulumi.eksnodes.ManagedNodeGroup;
import com.pulumi.eksnodes.ManagedNodeGroupArgs;
import com.pulumi.eksnodes.inputs.ScalingConfigArgs;
import java.util.Map;

/** An EKS managed node group. */
public final class App {
  private App() {}

  /** Runs the program under Pulumi. */
  public static void main(String[] args) {
    Pulumi.run(App::stack);
  }

  private static void stack(Context ctx) {
    var config = ctx.config();

    var workers = new ManagedNodeGroup("workers", ManagedNodeGroupArgs.builder()
        .clusterName(config.require("clusterName"))
        .nodeRoleArn(config.require("nodeRoleArn"))
        // In order of priority: EKS falls back to the next type when one is short of capacity.
        .instanceTypes("m6i.large", "m5.large")
        .scalingConfig(ScalingConfigArgs.builder().minSize(1).maxSize(4).desiredSize(2).build())
        .labels(Map.of("workload", "general"))
        // This gives the group a launch template, so a new disk size rolls the nodes
        // instead of replacing the group.
        .launchTemplatePolicy("Always")
        .diskSize(config.getInteger("diskSize").orElse(50))
        .build());

    ctx.export("nodeGroupName", workers.nodeGroupName());
    ctx.export("launchTemplateVersion", workers.launchTemplateVersion());
  }
}
