name: eksnodes-hooks
description: An EKS managed node group with hooks and files, in TypeScript
runtime: nodejs
