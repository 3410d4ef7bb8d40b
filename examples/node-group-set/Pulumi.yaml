name: eksnodes-node-group-set
description: Several EKS managed node groups from shared defaults and hooks
runtime: nodejs
