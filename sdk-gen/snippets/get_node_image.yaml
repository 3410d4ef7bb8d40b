variables:
  image:
    fn::invoke:
      function: eksnodes:getNodeImage
      arguments: {amiType: AL2023_x86_64_STANDARD, version: "1.33"}
outputs:
  imageId: ${image.imageId}
