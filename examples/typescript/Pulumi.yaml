name: eksnodes-typescript
description: An EKS managed node group, in TypeScript
runtime: nodejs
