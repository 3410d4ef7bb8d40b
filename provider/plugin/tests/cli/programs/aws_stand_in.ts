// The little of pulumi-aws that the tutorial uses. The real package would need its own plugin.
import * as pulumi from "@pulumi/pulumi";

class Role extends pulumi.ComponentResource {
  readonly arn = pulumi.output("arn:aws:iam::123456789012:role/demo-node");
  readonly name = pulumi.output("demo-node");

  constructor(name: string, args: { assumeRolePolicy: object }) {
    super("stand-in:iam:Role", name, args);
  }
}

class RolePolicyAttachment extends pulumi.ComponentResource {
  constructor(name: string, args: { role: pulumi.Input<string>; policyArn: string }) {
    super("stand-in:iam:RolePolicyAttachment", name, args);
  }
}

function assumeRolePolicyForPrincipal(principal: { Service: string }): object {
  return { Statement: [{ Effect: "Allow", Action: "sts:AssumeRole", Principal: principal }] };
}

export const iam = { Role, RolePolicyAttachment, assumeRolePolicyForPrincipal };
