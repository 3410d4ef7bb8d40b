variables:
  alike:
    fn::invoke:
      function: eksnodes:getInstanceTypes
      arguments: {vcpus: 2, memoryGib: 8}
outputs:
  instanceTypes: ${alike.instanceTypes}
